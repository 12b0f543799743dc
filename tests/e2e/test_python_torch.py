"""PyTorch's tensors as inputs. It is too large to require, so these run where it is installed."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

torch = pytest.importorskip("torch")

X = np.random.default_rng(0).integers(2, size=(6, 4)) * np.arange(24.0).reshape(6, 4)


@pytest.mark.parametrize(
    ("dtype", "held"),
    [("float64", "f8"), ("float16", "f4"), ("bfloat16", "f4"), ("uint8", "i4"), ("bool", "?")],
)
def test_a_tensor_has_the_type_that_holds_its_values(client, dtype, held):
    tensor = torch.tensor(X).to(getattr(torch, dtype))
    np.testing.assert_array_equal(client.put(tensor.T).get(), X.T.astype(held), strict=True)


def test_a_tensor_that_requires_grad_goes_wherever_an_array_does(client):
    tensor = torch.tensor(X, requires_grad=True) * 1
    np.testing.assert_allclose(client.submit(client.dist, tensor).result().get(), pdist(X))
    np.testing.assert_array_equal((client.put(X) + tensor).get(), 2 * X)
    np.testing.assert_array_equal(client.put(list(tensor)).get(), X)


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(
    "sparsened",
    [
        lambda t: t.to_sparse(),
        lambda t: t.to_sparse(1),
        lambda t: t.to_sparse_csr(),
        lambda t: t.bfloat16().to_sparse_csc(),
        lambda t: t.to_sparse_bsr((2, 2)),
        lambda t: (t / 2).to_sparse() + (t / 2).to_sparse(),
    ],
)
def test_a_sparse_tensor_stays_sparse(client, sparsened):
    tensor = sparsened(torch.tensor(X, requires_grad=True))
    found = client.put(tensor)
    assert found.is_sparse
    np.testing.assert_array_equal(found.get(), X)
    np.testing.assert_array_equal((found + tensor).get(), 2 * X)
