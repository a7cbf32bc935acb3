"""A problem from f and g in PyTorch: learn a ridge penalty for each of 30 features, 3 of use."""

import torch

import bilevel

torch.manual_seed(1)
features = torch.randn(240, 30, dtype=torch.float64)
targets = features[:, :3].sum(dim=1) + 0.5 * torch.randn(240, dtype=torch.float64)
train, val, test = slice(0, 40), slice(40, 140), slice(140, 240)


def loss(weights: torch.Tensor, rows: slice) -> torch.Tensor:
    return (features[rows] @ weights - targets[rows]).square().mean() / 2


problem = bilevel.TorchProblem(
    x0=torch.full((30,), -2.0, dtype=torch.float64),
    y_shape=30,
    f=lambda x, y: loss(y, val),
    g=lambda x, y: loss(y, train) + (x.exp() * y.square()).sum() / 2,
    metrics={"test_loss": lambda x, y: loss(torch.as_tensor(y), test)},
)

if __name__ == "__main__":
    for run in bilevel.run(
        {"problem": problem, "solver": ["lower-only", "aid"], "run": {"steps": 20}}
    ):
        print(f"{run.label}: test loss {run.metrics['solved_test_loss']:.3f}")
