"""Write small models of version 1, and what they predict: python -m data.make_model1"""

from pathlib import Path

import grainstat as gs

from .make_format1 import learners, study

FOLDER = Path(__file__).parent / "model1"
LEARNERS = {"net": {}, "stack": {"combine": "stack"}}


def covariates():
    table = study()[1]
    return table.assign(slope=(table["slope"] % 2).astype("category"))


def predict(model):
    return gs.predict(model, study()[0], covariates=covariates())


if __name__ == "__main__":
    readings, _, y, folds = study()
    x = gs.grain_matrix(readings, grain="week")
    for name, options in LEARNERS.items():
        chosen = learners() if options else learners()["net"]
        model = gs.fit_model(x, y, chosen, folds, covariates=covariates(), **options)
        gs.save(model, FOLDER / f"{name}.nc")
        gs.save(predict(model), FOLDER / f"{name}-prediction.nc")
