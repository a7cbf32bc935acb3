"""The structs and functions of include/bilevel/, which describes them."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_uint64
from ctypes import c_void_p as address
from pathlib import Path
from typing import Any

API_VERSION = 2
OK, ERR_CONFIG, ERR_DATA, ERR_MEMORY, ERR_IO = range(5)
ERR_DEVICE, ERR_NUMERIC, ERR_CALLBACK, ERR_INTERRUPTED = range(5, 9)
OVERWRITE, RESUME, NO_REPORT, MAY_DIVERGE, SCRATCH = 1, 2, 4, 8, 16

_EXCEPTIONS: dict[int, type[BaseException]] = {
    ERR_CONFIG: ValueError,
    ERR_DATA: ValueError,
    ERR_MEMORY: MemoryError,
    ERR_IO: OSError,
    ERR_NUMERIC: ArithmeticError,
    ERR_INTERRUPTED: KeyboardInterrupt,
}


def _struct(title: str, base: type = ctypes.Structure, /, **fields: Any) -> Any:
    return type(title, (base,), {"_fields_": list(fields.items())})


Error = _struct("Error", status=c_int, message=ctypes.c_char * 1024)
Option = _struct(
    "Option", name=c_char_p, type=c_int, preset=c_char_p, help=c_char_p, min=c_double, max=c_double
)
Value = _struct("Value", ctypes.Union, real=c_double, whole=c_int64, flag=c_bool, text=c_char_p)

Query = _struct(
    "Query",
    agent=c_int64,
    agents=c_int64,
    x=address,
    y=address,
    v=address,
    value=address,
    out_x=address,
    out_y=address,
    wanted=c_int,
    on_gpu=c_bool,
    floats=c_bool,
)
Answer = CFUNCTYPE(c_int, address, POINTER(Query), address)
Measure = CFUNCTYPE(c_int, *[address] * 5)
Close = CFUNCTYPE(None, address)
UserProblem = _struct(
    "UserProblem",
    context=address,
    options=POINTER(Value),
    agents=c_int64,
    seed=c_uint64,
    self=address,
    x_length=c_int64,
    y_length=c_int64,
    upper=Answer,
    lower=Answer,
    second=Answer,
    x0=address,
    y_columns=c_int64,
    measure=Measure,
    metrics=POINTER(c_char_p),
    close=Close,
    digest=c_uint64,
    batched=c_bool,
    in_place=c_bool,
)

Calls = _struct(
    "Calls",
    keep=CFUNCTYPE(address, address, c_char_p, c_int64),
    publish=CFUNCTYPE(address, address, c_char_p),
    gradient=CFUNCTYPE(None, address, c_double, c_double, *[address] * 5),
    second=CFUNCTYPE(None, *[address] * 6),
    directions=CFUNCTYPE(None, *[address] * 7),
    gossip=CFUNCTYPE(None, address, address, c_int64),
    resample=CFUNCTYPE(None, address),
)
THEORY = ("mu_y", "l_yy", "l_f", "mu_upper", "l_upper", "penalty")
Callback = CFUNCTYPE(c_int, address, address)  # of a problem or a solver, and an error
UserSolver = _struct(
    "UserSolver",
    context=address,
    options=POINTER(Value),
    calls=POINTER(Calls),
    theory=POINTER(c_double * len(THEORY)),
    seed=c_uint64,
    rows=c_int64,
    x_length=c_int64,
    y_length=c_int64,
    x=address,
    y=address,
    steps=c_int64,
    status=c_int,
    self=address,
    step=Callback,
    close=Close,
    batch=c_int64,
    promise=c_int,
    converged=c_bool,
)

Plugin = _struct(
    "Plugin",
    version=c_int,
    name=c_char_p,
    help=c_char_p,
    options=POINTER(Option),
    open_problem=Callback,
    open_solver=Callback,
    context=address,
    decentralized=c_bool,
    single=c_bool,
    concurrent=c_bool,
    local=c_bool,
    digest=ctypes.c_uint32,
    digest_method=ctypes.c_uint32,
)
ScriptLoader = CFUNCTYPE(c_int, *[address] * 5)

Note = CFUNCTYPE(None, address, c_char_p)
Watch = CFUNCTYPE(c_bool, address, address)
StudySettings = _struct(
    "StudySettings",
    version=c_int,
    threads=c_int,
    context=address,
    note=Note,
    watch=Watch,
    load_script=ScriptLoader,
)
SessionState = _struct(
    "SessionState",
    id=c_char_p,
    label=c_char_p,
    step=c_int64,
    converged=c_bool,
    x_length=c_int64,
    y_length=c_int64,
    y_columns=c_int64,
    metric_count=c_int,
    metric_names=POINTER(c_char_p),
    metric_values=POINTER(c_double),
)

Rows = _struct(
    "Rows",
    version=c_int,
    count=c_int64,
    features=c_int64,
    values=address,
    offsets=address,
    indices=address,
    classes=c_int64,
    labels=address,
    targets=address,
    groups=address,
)
RowsSettings = _struct(
    "RowsSettings",
    version=c_int,
    device=c_char_p,
    doubles=c_bool,
    threads=c_int,
    seed=c_uint64,
    watch=Watch,
    context=address,
)
RowsModel = _struct(
    "RowsModel",
    version=c_int,
    weights=address,
    log_penalties=address,
    loss=c_double,
    accuracy=c_double,
    single_penalty_loss=c_double,
    has_skill=c_bool,
    converged=c_bool,
    limits=address,
    wild_values=c_int64,
    wild_targets=c_int64,
)

# The arguments before the error, of each function that returns a status.
_SIGNATURES: dict[str, list[Any]] = {
    "study_new": [POINTER(StudySettings), POINTER(address)],
    "study_add": [address, POINTER(Plugin)],
    "study_add_rows": [address, c_char_p, POINTER(Rows)],
    "study_load": [address, c_char_p],
    "study_parse": [address, c_char_p],
    "study_set": [address, c_char_p],
    "study_run": [address, c_char_p, c_int],
    "study_check": [address],
    "session_open": [address, c_int64, POINTER(address)],
    "session_step": [address, c_int64],
    "session_measure": [address, c_bool, POINTER(POINTER(SessionState))],
    "session_point": [address, address, address],
    "rows_tune": [POINTER(Rows), POINTER(RowsSettings), POINTER(RowsModel)],
    "rows_predict_within": [POINTER(Rows), address, address, POINTER(RowsSettings), address],
    "rows_clean": [POINTER(Rows), POINTER(Rows), POINTER(RowsSettings), *[address] * 3],
}

library = ctypes.CDLL(str(Path(__file__).with_name("libbilevel.so")))
for _name, _arguments in _SIGNATURES.items():
    getattr(library, f"bl_{_name}").argtypes = [*_arguments, POINTER(Error)]
for _name in ("study_free", "study_interrupt", "session_close"):
    getattr(library, f"bl_{_name}").argtypes = [address]
    getattr(library, f"bl_{_name}").restype = None
library.bl_version.restype = c_char_p
__version__: str = library.bl_version().decode()


def call(name: str, *arguments: Any) -> None:
    """Call bl_NAME, and raise the built-in exception that fits its failure."""
    error = Error()
    status = getattr(library, f"bl_{name}")(*arguments, error)
    if status != OK:
        # A config that we wrote ourselves has no lines that the user could look at.
        message = error.message.decode(errors="replace").removeprefix("config:1: ")
        raise _EXCEPTIONS.get(status, RuntimeError)(message)


def get_include() -> str:
    """Give the folder to compile a problem or solver in C against, with -I."""
    return str(Path(__file__).with_name("include"))
