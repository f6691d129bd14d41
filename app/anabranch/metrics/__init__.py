"""Quality metrics of communities: intrinsic, against a null model, and against another partition."""
