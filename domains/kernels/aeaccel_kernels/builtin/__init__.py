"""The kernels that come with the pack. Each file plugs in just as a user's would."""
