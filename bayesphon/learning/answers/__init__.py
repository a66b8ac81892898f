"""What people answered after training, and its link to the learned weights."""
