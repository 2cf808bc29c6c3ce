"""A small network trained with torch.optim.LBFGS. It does not use stepsweep.

sweep track -- python3 train.py
sweep -grid grid.toml
"""

import torch

torch.manual_seed(1)
torch.set_default_dtype(torch.float64)
inputs = torch.linspace(-3, 3, 40).unsqueeze(1)
model = torch.nn.Sequential(torch.nn.Linear(1, 4), torch.nn.Tanh(), torch.nn.Linear(4, 1))
optimizer = torch.optim.LBFGS(model.parameters(), max_iter=500, line_search_fn="strong_wolfe")


def compute_loss() -> torch.Tensor:
    """Return the mean squared error with weight decay, and compute its gradient."""
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(model(inputs), inputs.sin())
    loss = loss + 1e-4 * sum(parameter.square().sum() for parameter in model.parameters())
    loss.backward()
    return loss


optimizer.step(compute_loss)
print(f"loss = {compute_loss().item():.6g}")
