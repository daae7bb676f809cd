"""What a caller may want to tell apart. Each error is a ValueError, as all bad input is."""


class NotFittedError(ValueError, AttributeError):
    """The model has to be trained first. As in scikit-learn, `hasattr` is then False."""


class DivergenceError(ValueError):
    """Training made the readout far worse than it began."""


class BackendUnavailableError(ValueError):
    """The backend that was asked for cannot run on this machine."""


class KernelError(BackendUnavailableError):
    """A kernel did not compile, or gave a wrong result on its trial."""


class ExtrapolationWarning(UserWarning):
    """Some rows lie far outside those of training."""
