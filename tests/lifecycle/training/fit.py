"""Fits the classifier that finds lasting statements, and measures it by cross-validation.

    python -m tests.lifecycle.training.fit DATA [--cache FILE] [--write] [--show]

DATA holds sessions-dev.jsonl.xz, sessions-dev-labels.json, longmemeval-s-dev.json.xz and
notes-dev.json. It needs scikit-learn. Each fold's thresholds are set without its own sessions.
"""

import argparse
import json
import re
import shelve
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path
from statistics import mean
from unittest.mock import patch

import msgspec
import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from hmsync.lifecycle import classifier
from hmsync.lifecycle.classifier import Linear, Models, Weights
from hmsync.lifecycle.extraction import extract, extract_cause
from hmsync.recall.embeddings import embedder, model_files
from hmsync.settings.recall import DEFAULT_EMBEDDER
from tests.lifecycle.training import examples
from tests.lifecycle.training.examples import ALONE, FILLED_WEIGHT, LOCAL

FOLDS = 5
FEATURE_COUNT_MIN = 3
EMBEDDING_SCALE = 3.0
INVERSE_PENALTY = {"lasts": 0.04, "general": 0.15, "cause": 0.2, "kind": 0.5}
REAL_LASTING_WEIGHT = 4.0
GENERAL_FILLED_WEIGHT = 0.6
WEIGHT_MIN = {"lasts": 0.02, "general": 0.04, "cause": 0.03, "kind": 0.1}
# The share of real candidates that each model lets through, which bounds the questions asked.
PASSING = {"lasts": 0.07, "cause": 0.06}


class CachedEmbedder:
    def __init__(self, saved):
        name = DEFAULT_EMBEDDER
        folder = model_files.cached_folder(name) or model_files.download(name, show_progress=True)
        self._model, self._saved = embedder.load(model_files.files_in(folder)), saved
        self.id = self._model.id

    def embed(self, text):
        if text not in self._saved:
            self._saved[text] = self._model.embed(text)
        return self._saved[text]


class Fitter:
    def __init__(self, data, model):
        self.model = model
        self.sessions = examples.read_sessions(data)
        self.people, self.agents = examples.from_sessions(self.sessions)
        self.written, self.causes = examples.written(), examples.written_causes()
        self.others = [*examples.from_chats(data), *examples.from_notes(data)]
        self.vocabulary = examples.vocabulary()
        self._features = cache(lambda e: classifier.features(e.text, self.vocabulary, e.context))

    def weights(self, left_out=()):
        people = [e for e in self.people if e.session not in left_out]
        agents = [e for e in self.agents if e.session not in left_out]
        fixed = [*self.written, *self.others]
        # Few real clauses last, so each counts for more.
        lasting = [e._replace(weight=REAL_LASTING_WEIGHT) if e.grade else e for e in people]
        general = [
            e._replace(weight=GENERAL_FILLED_WEIGHT) if e.weight == FILLED_WEIGHT else e
            for e in (*fixed, *people)
        ]

        def models(embed):
            return Models(
                self._calibrated("lasts", fixed, lasting, LOCAL, embed),
                self._linear("general", general, [e.grade == ALONE for e in general], embed),
                self._calibrated("cause", self.causes, agents, ALONE, embed),
            )

        # Most examples are rules, which must not make everything one.
        sizes = Counter(e.kind for e in self.written)
        kinded = [e._replace(weight=(400 / sizes[e.kind]) ** 0.5) for e in self.written if e.kind]
        kinds = {
            kind: self._linear("kind", kinded, [e.kind == kind for e in kinded], False)
            for kind in examples.KINDS
        }
        return Weights(self.model.id, self.vocabulary, models(True), models(False), kinds)

    def _calibrated(self, name, fixed, real, grade, embed):
        """Fitted to all, with a threshold from scores on sessions that a model had not seen."""

        def fitted(chosen):
            return self._linear(name, chosen, [e.grade >= grade for e in chosen], embed)

        scores = []
        for sessions in folds({e.session for e in real}):
            linear = fitted([*fixed, *(e for e in real if e.session not in sessions)])
            scores += [
                linear.score(self._features(e), self.model.embed(e.text) if embed else None)
                for e in real
                if e.session in sessions and e.stands_alone
            ]
        linear = fitted([*fixed, *real])
        linear.bias = round(linear.bias - float(np.quantile(scores, 1 - PASSING[name])), 3)
        return linear

    def _linear(self, name, chosen, targets, embed):
        found = [self._features(example) for example in chosen]
        counts = Counter(feature for features in found for feature in features)
        # Classes of words and context, in capitals, are held back less than single words.
        scales = {
            f: 1 + f[:3].isupper() for f, count in counts.items() if count >= FEATURE_COUNT_MIN
        }
        columns = DictVectorizer()
        table = columns.fit_transform({f: scales[f] for f in each if f in scales} for each in found)
        if embed:
            vectors = np.array([self.model.embed(example.text) for example in chosen])
            table = sparse.hstack([table, EMBEDDING_SCALE * vectors]).tocsr()
        fit = LogisticRegression(C=INVERSE_PENALTY[name], max_iter=500)
        fit.fit(table, targets, sample_weight=[example.weight for example in chosen])
        named = zip(columns.feature_names_, fit.coef_[0].tolist(), strict=False)
        rest = EMBEDDING_SCALE * fit.coef_[0][len(scales) :]
        return Linear(
            round(float(fit.intercept_[0]), 3),
            {f: round(w * scales[f], 2) for f, w in named if abs(w) >= WEIGHT_MIN[name]},
            [round(weight, 2) for weight in rest.tolist()],
        )


def folds(sessions):
    return [set(sorted(sessions)[start::FOLDS]) for start in range(FOLDS)]


def found_in(session, source):
    found = {}
    for exchange in session["exchanges"]:
        said = (
            extract(exchange["prompt"], exchange["reply"], embedder=source)
            if examples.is_own(exchange)
            else []
        )
        explained = extract_cause(exchange["reply"], embedder=source)
        found |= {finding.text: finding for finding in (*said, *explained)}
    return list(found.values())


def noticed(kept, lasting):
    """The share of the labelled statements of which some finding holds 60% of the words."""

    def words(text):
        return re.findall(r"\w+", text.lower())

    return mean(
        any(
            mean(word in words(finding.text) for word in words(said["quote"])) >= 0.6
            for finding in kept[said["id"].split("/")[0]]
        )
        for said in lasting
    )


def report(fitter, final, lasting, show):
    by_fold = [
        (names, fitter.weights(names)) for names in folds([s["session"] for s in fitter.sessions])
    ]
    worthy = {e.text for e in (*fitter.people, *fitter.agents) if e.grade == ALONE}
    for title, source in (
        ("with the embedding", lambda: fitter.model),
        ("words only", lambda: None),
    ):
        kept = {}
        for names, weights in by_fold:
            with patch.object(classifier, "weights", return_value=weights):
                for session in (s for s in fitter.sessions if s["session"] in names):
                    kept[session["session"]] = found_in(session, source)
        confident = [f for found in kept.values() for f in found if f.confident]
        count, agreed = sum(map(len, kept.values())), sum(f.text in worthy for f in confident)
        print(f"{title}: noticed {noticed(kept, lasting):.2f}, kept {count}")
        print(f"  confident {len(confident)}, of which {agreed} are labelled as standing alone")
        for finding in confident if show else ():
            print(f"    {finding.text in worthy:d} {finding.kind}: {finding.text!r:.200}")
        with patch.object(classifier, "weights", return_value=final):
            count = sum(len(found_in(session, source)) for session in fitter.sessions)
            print(f"  the final weights keep {count} from the sessions that they were fitted to")
            for name, texts in examples.untrained().items():
                found = [extract(text, embedder=source) for text in texts]
                sure = sum(any(finding.confident for finding in each) for each in found)
                print(f"  {name}: of {len(texts)}, kept {sum(map(bool, found))}, confident {sure}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", help="where to keep the sentences' vectors between runs")
    parser.add_argument("--write", action="store_true", help="replace the package's weights")
    parser.add_argument("--show", action="store_true", help="print the confident findings")
    args = parser.parse_args()
    lasting = json.loads((args.data / "sessions-dev-labels.json").read_text())["lasting"]
    with (
        tempfile.TemporaryDirectory() as scratch,
        shelve.open(args.cache or f"{scratch}/vectors", writeback=True) as saved,
    ):
        fitter = Fitter(args.data, CachedEmbedder(saved))
        final = fitter.weights()
        if args.write:
            path = Path(classifier.__file__).with_name(classifier.WEIGHTS_FILE)
            path.write_bytes(msgspec.json.encode(final, order="deterministic") + b"\n")
        report(fitter, final, lasting, args.show)


if __name__ == "__main__":
    main()
