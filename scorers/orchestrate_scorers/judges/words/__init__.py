"""The words judge: what an agent meant, where the scorers could only match what it typed."""
