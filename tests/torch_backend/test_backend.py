import copy
import gc

import pytest
import torch
from torch import nn
from torch.nn import functional

# isort: split
from keyrail import torch_backend
from keyrail.torch_backend import _crossing

pytestmark = pytest.mark.filterwarnings("error:keyrail lacks")
on_both = pytest.mark.parametrize("device", ["cpu", "vulkan"])


@pytest.fixture(autouse=True)
def fresh_start():
    torch.compiler.reset()
    torch.manual_seed(0)


def compiled(function, device="cpu", **settings):
    options = {"device": device}
    return torch.compile(function, backend=torch_backend.backend, options=options, **settings)


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-4)


def assert_trains_alike(model, batches, device, **settings):
    twin = copy.deepcopy(model)
    outputs = []
    for module, forward in ((model, compiled(model, device, **settings)), (twin, twin)):
        optimizer = torch.optim.SGD(module.parameters(), lr=0.1)
        for batch in batches:
            optimizer.zero_grad()
            outputs.append(forward(batch))
            outputs[-1].sin().mean().backward()
            optimizer.step()
    assert_close(outputs[: len(batches)], outputs[len(batches) :])
    assert_close(model.state_dict(), twin.state_dict())


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(11, 16)
        self.norm = nn.LayerNorm(16)
        self.mix = nn.Linear(16, 32)

    def forward(self, tokens):
        x = self.embed(tokens)
        heads = self.mix(self.norm(x)).unflatten(-1, (8, 4)).transpose(1, 2)
        mixed = functional.scaled_dot_product_attention(
            *heads.split([4, 2, 2], 1), is_causal=True, enable_gqa=True
        )
        x = x + functional.gelu(mixed.transpose(1, 2).flatten(2))
        return functional.linear(x, self.embed.weight).log_softmax(-1)


@on_both
@pytest.mark.parametrize("training", [True, False])
def test_a_convolutional_network_and_its_running_statistics(device, training):
    layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(inplace=True), nn.MaxPool2d(2)]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(72, 5)).train(training)
    assert_trains_alike(model, [torch.randn(4, 3, 8, 8) for _ in range(3)], device)


@on_both
def test_a_decoder_on_changing_shapes_is_compiled_once(device):
    batches = [torch.randint(11, shape) for shape in [(2, 5), (3, 7), (5, 3), (3, 7)]]
    with torch._dynamo.config.patch(error_on_recompile=True):
        assert_trains_alike(Decoder(), batches, device, dynamic=True)


@on_both
def test_outputs_lie_and_alias_as_in_eager(device):
    def function(x, weight):
        x[1:].mul_(2)
        image = functional.conv2d(x, weight, padding=1)
        return image, image[:, 1], x[2].transpose(0, 1), image.as_strided((2, 2), (5, 1), 3) + 0

    x, weight = torch.randn(3, 16, 6, 6), torch.randn(16, 16, 3, 3)
    twin = x.clone()
    actual, expected = compiled(function, device)(x, weight), function(twin, weight)
    for results in (actual, expected):
        results[1].zero_()
        results[2].add_(1)
    assert [each.stride() for each in actual] == [each.stride() for each in expected]
    assert_close([x, *actual], [twin, *expected])


@on_both
def test_dropout_follows_the_seed_and_its_own_mask(device):
    drop = compiled(nn.Dropout(0.25), device)
    x = torch.ones(4000, requires_grad=True)
    torch.manual_seed(5)
    first, second = drop(x), drop(x)
    torch.manual_seed(5)
    assert torch.equal(drop(x), first)
    assert not torch.equal(second, first)
    assert abs((first == 0).float().mean() - 0.25) < 0.03
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0], first)


@on_both
def test_a_missing_operator_runs_in_pytorch_and_is_reported(device):
    torch_backend.left_to_pytorch.clear()
    x = torch.rand(5)
    function = compiled(lambda x: torch.special.bessel_j0(x * 2) + 1, device)
    with pytest.warns(UserWarning, match="lacks special_bessel_j0"):
        assert_close(function(x), torch.special.bessel_j0(x * 2) + 1)
    function(x)
    assert torch_backend.left_to_pytorch == {"special_bessel_j0": 2}


def test_control_flow_runs_in_pytorch():
    choose = compiled(lambda x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (x * 2,)))
    x = torch.ones(2)
    with pytest.warns(UserWarning, match="keyrail lacks cond"):
        assert_close([choose(x), choose(-x)], [(2 * x).sin(), (2 * x).cos()])


def test_nothing_is_copied_on_the_cpu():
    x = torch.randn(4, 6)[:, ::2]
    assert _crossing.to_torch(_crossing.to_keyrail(x, "cpu")).data_ptr() == x.data_ptr()


def test_misaligned_memory_is_taken():
    def odd():
        return torch.frombuffer(bytearray(13), dtype=torch.float32, offset=1).fill_(2)

    assert compiled(torch.dot)(odd(), nn.Parameter(odd())) == 12


@pytest.mark.parametrize("is_foreign", [False, True])
def test_a_parameter_is_sent_again_exactly_when_it_has_changed(is_foreign):
    layer = nn.Linear(3, 2, bias=False)
    if is_foreign:
        layer.weight = nn.Parameter(torch.frombuffer(bytearray(24), dtype=torch.float32).view(2, 3))
    forward, x = compiled(layer, "vulkan"), torch.ones(3)

    def copy_after_a_step():
        output = forward(x.requires_grad_())
        assert_close(output, layer(x))
        output.sum().backward()
        return next(iter(_crossing._residents[layer.weight.untyped_storage()].copies.values()))

    fused = torch.optim.Adam(layer.parameters(), fused=True)
    for change in (lambda: layer.weight.data[1].add_(1), fused.step):
        before = copy_after_a_step()
        assert copy_after_a_step() is before
        change()
        assert copy_after_a_step() is not before


def test_saved_activations_stay_on_the_device_until_backward():
    x = torch.randn(8, requires_grad=True)
    loss = compiled(lambda x: x.exp().sin().sum(), "vulkan")(x)
    assert {str(each.tensor.device) for each in _crossing._tickets.values()} == {"vulkan"}
    loss.backward()
    gc.collect()
    assert not _crossing._tickets
    assert_close(x.grad, x.exp() * x.exp().cos())


def test_a_weight_that_changes_before_backward_is_an_error():
    layer = nn.Linear(3, 2)
    loss = compiled(layer)(torch.ones(3, requires_grad=True)).sum()
    with torch.no_grad():
        layer.weight.zero_()
    with pytest.raises(RuntimeError, match="inplace operation"):
        loss.backward()


def test_a_misspelt_option_is_refused():
    with pytest.raises(Exception, match="unknown option 'devise'"):
        torch.compile(torch.sin, backend=torch_backend.backend, options={"devise": "cpu"})(
            torch.ones(1)
        )


def test_changing_a_saved_output_is_refused():
    y = compiled(lambda x: x.exp())(torch.randn(3, requires_grad=True))
    y.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_follows_the_default_dtype_of_pytorch():
    def function(x, counts):
        return x @ torch.eye(3) + torch.full((3,), 0.1), counts / 3

    torch.set_default_dtype(torch.float64)
    try:
        inputs = torch.randn(3), torch.arange(3)
        torch.testing.assert_close(
            compiled(function)(*inputs), function(*inputs), rtol=1e-14, atol=0
        )
    finally:
        torch.set_default_dtype(torch.float32)


def test_parameters_may_be_shared_or_made_for_inference():
    x = torch.randn(2, 3)
    shared = nn.Linear(3, 3).share_memory()
    assert_close(compiled(shared, "vulkan")(x), shared(x))
    with torch.inference_mode():
        model = nn.Linear(3, 3)
        forward = compiled(model, "vulkan")
        assert_close(forward(x), model(x))
        model.bias.add_(1)
        assert_close(forward(x), model(x))
