"""One search: read the question, shortlist candidates, score their evidence, and rerank.

Read `searcher.py` first. `ranking.py` names the evidence, and `weights.py` holds what is fitted.
"""
