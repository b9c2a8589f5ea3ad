"""Asking a model to judge an episode. Scorers read only the verdicts that this stores."""
