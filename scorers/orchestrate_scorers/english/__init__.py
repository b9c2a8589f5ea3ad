"""Reading English without a model: claims, figures and phrases."""
