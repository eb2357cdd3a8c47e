"""Pins or moves the tensors of a batch in few calls, however many objects its labels have."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ._arrays import is_tensor, leaves_of, map_leaves

_SMALL_BYTES = 64 << 10  # Up to here, a call costs more than copying the bytes once more on the host.


def transferred(tree: Any, send: Callable[[Any], Any]) -> Any:
    """`tree` with `send` applied to its tensors. Small ones of one dtype go together, as parts of one."""
    import torch

    small: dict[Any, list[Any]] = defaultdict(list)
    for leaf in filter(_is_small, leaves_of(tree)):
        small[leaf.dtype].append(leaf)
    sent = {}
    for tensors in small.values():
        if len(tensors) > 1:
            whole = send(torch.cat([tensor.view(-1) for tensor in tensors]))
            # The parts of a plain split would count as modified by autograd when one of them is.
            parts = whole.unsafe_split_with_sizes([tensor.numel() for tensor in tensors])
            sent.update(
                {id(tensor): _like(tensor, part) for tensor, part in zip(tensors, parts, strict=True)}
            )

    def send_leaf(leaf: Any) -> Any:
        if id(leaf) in sent:
            return sent[id(leaf)]
        return send(leaf) if is_tensor(leaf) else leaf

    return map_leaves(send_leaf, tree)


def _is_small(leaf: Any) -> bool:
    if not is_tensor(leaf) or not leaf.is_cpu or leaf.is_sparse or leaf.requires_grad:
        return False
    return bool(leaf.is_contiguous() and leaf.numel() * leaf.element_size() <= _SMALL_BYTES)


def _like(tensor: Any, values: Any) -> Any:
    """With the shape and class of `tensor`, and attributes such as the canvas of torchvision's boxes."""
    result = values.view(tensor.shape)
    if type(result) is not type(tensor):
        result = result.as_subclass(type(tensor))
        vars(result).update(vars(tensor))
    return result
