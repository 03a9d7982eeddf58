"""Tensors with autograd, on any device that a plugin provides."""

from keyrail import autograd as autograd
from keyrail import func as func
from keyrail import ops as ops
from keyrail import optim as optim
from keyrail._autocast import autocast as autocast
from keyrail._capture import capture as capture
from keyrail._native import Device as Device
from keyrail._native import DType as DType
from keyrail._native import Error as Error
from keyrail._native import Generator as Generator
from keyrail._native import InvalidTypeError as InvalidTypeError
from keyrail._native import InvalidValueError as InvalidValueError
from keyrail._native import OutOfMemoryError as OutOfMemoryError
from keyrail._native import OutOfRangeError as OutOfRangeError
from keyrail._native import Tensor as Tensor
from keyrail._native import from_dlpack as from_dlpack
from keyrail._native import get_default_device as get_default_device
from keyrail._native import get_default_dtype as get_default_dtype
from keyrail._native import get_num_threads as get_num_threads
from keyrail._native import get_rank as get_rank
from keyrail._native import get_world_size as get_world_size
from keyrail._native import is_grad_enabled as is_grad_enabled
from keyrail._native import manual_seed as manual_seed
from keyrail._native import set_default_device as set_default_device
from keyrail._native import set_default_dtype as set_default_dtype
from keyrail._native import set_num_threads as set_num_threads
from keyrail._native import tensor as tensor
from keyrail._native.functions import *  # noqa: F403
from keyrail.autograd import enable_grad as enable_grad
from keyrail.autograd import no_grad as no_grad

bool = DType.bool_
uint8 = DType.uint8
int8 = DType.int8
int16 = DType.int16
int32 = DType.int32
int64 = DType.int64
float16 = DType.float16
bfloat16 = DType.bfloat16
float32 = DType.float32
float64 = DType.float64
complex64 = DType.complex64
complex128 = DType.complex128
