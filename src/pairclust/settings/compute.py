"""Where the work runs."""

from dataclasses import dataclass
from typing import Literal

from pairclust.settings.fields import one_of, setting, within

Device = Literal["auto", "cpu", "cuda"]


@dataclass(frozen=True)
class Compute:
    """Where the work runs."""

    device: Device = setting("auto", "auto takes CUDA where PyTorch sees it.")
    threads: int | None = setting(None, "By default, every core.")
    scheduler: str | None = setting(None, "The address of a Dask scheduler to spread the work over.")
    shared_dir: str | None = setting(None, "A folder that every Dask worker sees under the same path.")
    tls_ca_file: str | None = setting(None, "The certificate authority of a tls:// scheduler.")
    tls_cert: str | None = setting(None, "This client's certificate for a tls:// scheduler.")
    tls_key: str | None = setting(None, "The key of that certificate.")

    def __post_init__(self) -> None:
        one_of("device", self.device, Device)
        within("threads", self.threads, 1, 4096)
