"""`python -m experiments NAME TRAIN TEST`"""

from experiments.baselines import baselines
from experiments.features import features
from experiments.growth import growth
from experiments.power import power
from pairclust.cli.options import with_settings
from pairclust.cli.shell import new_app, run

app = new_app("The paper's experiments. Each prints a table, and logs one MLflow run for each of its rows.")
app.command()(with_settings(features, omit=["method", "features"]))
app.command()(with_settings(power, omit=["method"]))
app.command()(with_settings(growth))
app.command()(with_settings(baselines))

if __name__ == "__main__":
    run(app, "python -m experiments")
