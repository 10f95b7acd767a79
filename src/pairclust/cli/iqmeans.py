"""`pairclust iqmeans`"""


def iqmeans() -> None:
    raise NotImplementedError
