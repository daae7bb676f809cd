"""The network, and training it by gradient descent."""
