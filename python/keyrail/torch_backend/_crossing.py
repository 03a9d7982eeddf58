"""Tensors on their way between PyTorch and a Keyrail device."""

import weakref
import zlib
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.utils.dlpack import to_dlpack

import keyrail
from keyrail import _native


def to_keyrail(value: Any, device: str) -> Any:
    """On the CPU it is the same memory, which must not change until the graph has run."""
    if not isinstance(value, torch.Tensor):
        return value
    if not value.is_cpu:
        raise ValueError(f"keyrail: the model must be on PyTorch's CPU, not on {value.device}")
    value = value.resolve_conj().resolve_neg()
    if value.const_data_ptr() % value.element_size() != 0:  # as in a mapped file with an odd header
        if isinstance(value, torch.nn.Parameter):  # once, and for all its views
            value.untyped_storage()._swap_data_ptr_(value.untyped_storage().clone())
        else:
            value = value.clone()
    if device == "cpu":
        return _native.borrow_unchanging(to_dlpack(value))
    if isinstance(value, torch.nn.Parameter) or value.untyped_storage() in _residents:
        return _resident_copy(value, device)
    return keyrail.from_dlpack(to_dlpack(value)).to(device)


def to_torch(value: Any) -> Any:
    if not isinstance(value, keyrail.Tensor):
        return value
    return torch.from_dlpack(value.to("cpu").__dlpack__())


@dataclass
class _Resident:
    """The copies of one parameter's storage, by device and dtype."""

    stamp: tuple[int, int | None] | None = None
    copies: dict[tuple[str, torch.dtype], keyrail.Tensor] = field(default_factory=dict)


_residents: weakref.WeakKeyDictionary[Any, _Resident] = weakref.WeakKeyDictionary()


def _stamp(whole: torch.Tensor, version: int) -> tuple[int, int | None]:
    """Versions miss writes through `.data`, and those of fused optimizers.

    Any write ends a storage's copy-on-write state, which costs nothing while it is not shared.
    Memory that PyTorch did not allocate, such as a mapped file's, has no such state, and is read.
    """
    if torch._C._is_cow_tensor(whole):
        return version, None
    return version, zlib.crc32(keyrail.from_dlpack(to_dlpack(whole.view(torch.uint8))).numpy())


def _resident_copy(parameter: torch.Tensor, device: str) -> keyrail.Tensor:
    storage = parameter.untyped_storage()
    whole = torch.empty(0, dtype=parameter.dtype).set_(storage)
    version = 0 if parameter.is_inference() else parameter._version
    resident = _residents.setdefault(storage, _Resident())
    if resident.stamp is not None and resident.stamp != _stamp(whole, version):
        resident.copies.clear()
    key = device, parameter.dtype
    if key not in resident.copies:
        resident.copies[key] = keyrail.from_dlpack(to_dlpack(whole)).to(device)
        if storage.resizable() and not storage.is_shared():
            torch._lazy_clone(whole)
        resident.stamp = _stamp(whole, version)
    return resident.copies[key].as_strided(
        parameter.shape, parameter.stride(), parameter.storage_offset()
    )


class _Ticket(bytearray):
    """The memory of a stand-in. PyTorch keeps it alive, and so the tensor, until backward."""

    tensor: keyrail.Tensor


_tickets: weakref.WeakValueDictionary[int, _Ticket] = weakref.WeakValueDictionary()


def stand_in(tensor: keyrail.Tensor) -> torch.Tensor:
    """A PyTorch tensor of the same shape and dtype, for one that stays on its device."""
    ticket = _Ticket(tensor.element_size())
    ticket.tensor = tensor
    dtype = getattr(torch, str(tensor.dtype).removeprefix("keyrail."))
    element = torch.frombuffer(ticket, dtype=dtype)
    _tickets[element.data_ptr()] = ticket
    return element.as_strided(tensor.shape, [0] * tensor.ndim).detach()


def redeem(stand_in: torch.Tensor) -> keyrail.Tensor:
    ticket = _tickets.get(stand_in.untyped_storage().data_ptr())
    if ticket is None:
        raise RuntimeError("keyrail: a hook replaced a saved tensor whose values are on the device")
    return ticket.tensor
