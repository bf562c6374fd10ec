"""What is fitted between a scan and a model: tangent space, filling, scaling, confounds."""
