"""Records a program that uses wgpu-py, in the lines of schemas/formats/recording.json."""
