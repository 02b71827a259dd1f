-- Which Python files are the user's own. A source lists them as `python_file` (file). PyTorch may cut site-packages off
-- a path, so a library is known by its name too.
CREATE VIEW users_file AS
SELECT DISTINCT file
FROM python_file
WHERE regexp_extract(file, '^\w*') NOT IN (SELECT name FROM standard_module) AND NOT regexp_matches(file,
  '^<|-packages[/\\]|[/\\]lib[/\\]python\d|torchinductor_|[/\\]tpext[/\\]inject[/\\]'
  || '|^(torch\w*|functorch|triton|transformers|diffusers|accelerate|peft|timm|(pytorch_)?lightning\w*'
  || '|deepspeed|apex|flash_attn|flashinfer|xformers|einops|numpy|scipy|pandas|PIL|datasets|tqdm|tpext)[/\\]'
  || '|^typing_extensions\.');
