"""Gets from a fitted scikit-learn model the kind of prediction that a holdout's metric takes."""

from typing import Any

import numpy as np

from peekless._errors import InputError
from peekless._holdout.holdout import Holdout, service_of
from peekless._shared.text import counted
from peekless._tables.columns.cells import as_cells, cell_text, distinct, is_a
from peekless._tables.columns.classes import canonical, class_reader
from peekless._tables.faults import examples
from peekless._tables.layout import Layout


def check_rows(holdout: Holdout, features: Any) -> None:
    """Refuse a holdout that takes no predictions, or features for another number of rows."""
    if service_of(holdout).layout.expects == "score":
        raise InputError(
            "This holdout takes per-item scores, and a search gives predictions. Make it with labels=."
        )
    try:
        given = features.shape[0] if hasattr(features, "shape") else len(features)
    except (TypeError, IndexError):
        raise InputError(
            "X_holdout must have rows that can be counted and read again, as a list, an array or a DataFrame "
            f"has; got {type(features).__name__}."
        ) from None
    wanted = len(service_of(holdout).ids)
    if given != wanted:
        raise InputError(
            f"X_holdout has {counted(given, 'row')}, and the holdout has {wanted:,}. "
            "Give the features of all its rows, the reserve's too."
        )


def check_classes(holdout: Holdout, labels: Any) -> None:
    """Refuse training labels in other words than the holdout's, since a model's classes are matched by name."""
    layout = service_of(holdout).layout
    if not layout.classes or labels is None:
        return
    read, declared = class_reader(layout), set(layout.classes)
    cells = distinct(np.asarray(as_cells(labels)).ravel())
    used = {read(cells.texts[code]): cells.texts[code] for code in np.unique(cells.codes)}
    # A further class does no harm, such as -1 for rows with no label. Nor does -1 for 0, since it sorts alike.
    is_signed = set(map(canonical, used)) == {"-1", "1"} and list(map(canonical, layout.classes)) == [
        "0",
        "1",
    ]
    others = [text for name, text in used.items() if name not in declared]
    if others and not (declared <= used.keys() or is_signed):
        raise InputError(
            f"y holds classes that the holdout does not declare ({examples(others)}). Give y the holdout's "
            f"classes, {examples(layout.classes, most=10)}, and not codes for them."
        )


def is_pandas(features: Any) -> bool:
    return is_a(features, "pandas", "DataFrame") or is_a(features, "pandas", "Series")


def is_joined(holdout: Holdout, features: Any) -> bool:
    """Whether the features are matched to the holdout's rows by their index, and not by their order."""
    return is_pandas(features) and not service_of(holdout).ids.are_positions


def predictions_for(holdout: Holdout, model: Any, features: Any) -> Any:
    """The model's predictions, under the features' pandas index if the holdout has ids to join it to."""
    service = service_of(holdout)
    values = _values(model, features, service.layout, service.scoring.metric.expects)
    if not is_joined(holdout, features):
        return values
    import pandas as pd

    index = features.index.rename(features.index.name and (service.layout.id_column or "id"))
    return (pd.DataFrame if values.dtype.names else pd.Series)(values, index=index)


def _values(model: Any, features: Any, layout: Layout, expects: str) -> Any:
    """`expects` is the main metric's form."""
    classes, read = layout.classes or (), class_reader(layout)
    if expects in ("class", "number"):
        values = _finite(model.predict(features)).squeeze()
        if layout.expects == expects or len(classes) != 2 or values.dtype.kind not in "biuf":
            return values
        # Where another metric takes probabilities, a lone column of zeros and ones could be taken for those.
        given, codes = np.unique(values, return_inverse=True)
        return _by_class(given.tolist(), np.eye(len(given))[codes], layout, absent=0)
    names = list(getattr(model, "classes_", ()))
    has_chances, has_margins = hasattr(model, "predict_proba"), hasattr(model, "decision_function")
    if expects == "ranking" and has_margins and len(names) <= 2 and len(classes) == 2:
        # It favours the model's last class, which need not be the one that the holdout calls positive.
        margins = _finite(model.decision_function(features))
        return _columns({classes[-1]: margins if read(cell_text(names[-1])) == classes[-1] else -margins})
    if has_chances:
        scores, absent = _finite(model.predict_proba(features)), 0
    elif expects == "ranking" and has_margins and len(names) > 2:
        scores = _finite(model.decision_function(features))
        absent = scores.min() - 1
    else:
        raise InputError(
            f"The holdout's metric needs probabilities, and {type(model).__name__} has no predict_proba. "
            "Wrap it in CalibratedClassifierCV."
        )
    known = [read(cell_text(name)) for name in names]
    if expects == "ranking" and len(classes) == 2 and classes[-1] in known and set(known) - set(classes):
        return _columns({classes[-1]: scores[:, known.index(classes[-1])]})
    return _by_class(names, scores, layout, absent)


def _by_class(names: list[Any], scores: Any, layout: Layout, absent: float) -> Any:
    """A column for each of the holdout's classes. One that the model does not know gets the score `absent`."""
    classes, read = layout.classes or (), class_reader(layout)
    columns = {read(cell_text(name)): column for name, column in zip(names, scores.T, strict=True)}
    if others := [name for name in columns if name not in classes]:
        raise InputError(
            f"It scores classes that the holdout does not have ({examples(others)}). Train on the holdout's "
            "classes alone."
        )
    return _columns({name: columns.get(name, np.full(len(scores), absent)) for name in classes})


def _columns(named: dict[str, Any]) -> Any:
    return np.rec.fromarrays(list(named.values()), dtype=[(name, float) for name in named])


def _finite(predictions: Any) -> Any:
    values = np.asarray(predictions)
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError("Some of its predictions are infinite or not numbers.")
    return values
