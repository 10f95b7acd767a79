import ast
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[1] / "src" / "pairclust"
BASE = ["errors", "progress", "settings"]
NUMERICS = ["metrics", "synthetic", "compute", "knn", "iqmeans", "link"]
RISING = [
    *BASE,
    *NUMERICS,
    "mlflow_store",
    "formats",
    "embed",
    "inputs",
    "report",
    "library",
    "api",
    "estimator",
    "cli",
]


def imports_of(package):
    for path in [*SOURCE.glob(f"{package}.py"), *SOURCE.glob(f"{package}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                yield from ((start + alias.name).split(".") for alias in node.names)


def test_every_package_has_a_layer():
    assert {path.stem for path in SOURCE.iterdir() if not path.name.startswith(("__", "py."))} == set(RISING)


@pytest.mark.parametrize("package", RISING)
def test_imports_point_down(package):
    used = {name[1] if name[0] == "pairclust" else name[0] for name in imports_of(package)}
    assert not used & {*RISING[RISING.index(package) + 1 :], "flows", "benchmarks", "prefect", "dvc", "infomap"}


@pytest.mark.parametrize("package", BASE + NUMERICS)
def test_the_numerics_need_only_what_a_bare_gpu_host_has(package):
    assert not {name[0] for name in imports_of(package)} & {"sklearn", "pyarrow", "pandas", "typer", "tqdm", "mlflow"}
