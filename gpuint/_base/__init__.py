"""What all of gpuint stands on: errors, checks of single arguments, results and progress."""
