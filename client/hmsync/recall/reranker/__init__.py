"""The reranker: a cross-encoder, which reads a question and a passage together and scores the pair.

It judges better than vectors and keywords, and costs milliseconds a passage, so it sees only a
search's best few. Read `source.py` first: it fetches the weights, has `graph.py` turn them into
an ONNX graph once, and loads that as a `CrossEncoder`.
"""
