"""SmolLM2-135M in 4 and 8 bits, against llama.cpp and onnxruntime-genai."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from tokenizers import Tokenizer

from harness import Arrays, Workload
from harness.comparison import compare
from harness.options import Options, parse_options
from harness.suite import report
from harness.table import Row, Table
from harness.workload import SetUp
from networks import hub
from peers import genai, llama

#: The tokens of the prompt, and those to make.
WORK = {"256 tokens": (16, 256), "a prompt of 512": (512, 1)}
#: Each side quantises in its own way.
TOLERANCES = {4: 0.5, 8: 0.15}


def make_inputs(prompt: int, count: int) -> Arrays:
    tokenizer = Tokenizer.from_file(str(hub.folder(hub.SMOLLM) / "tokenizer.json"))
    text = " ".join(f"On day {day} it rained, and the river rose." for day in range(prompt))
    return {"prompt": np.array(tokenizer.encode(text).ids[:prompt]), "count": np.array(count)}


def rows(options: Options) -> Iterator[Row]:
    for bits, tolerance in TOLERANCES.items():
        setups: dict[str, SetUp] = {
            "llama.cpp: plain": partial(llama.set_up, bits, options.threads, False),
            "llama.cpp: flash attention": partial(llama.set_up, bits, options.threads, True),
            "onnxruntime-genai: greedy": partial(genai.set_up, bits, options.threads),
        }
        for work, sizes in WORK.items():
            if options.selects(name := f"{bits} bits, {work}"):
                inputs = partial(make_inputs, *sizes)
                files = {"model": hub.for_weft(bits)}
                yield compare(
                    "text", Workload(name, inputs, setups, tolerance, "generate", files), options
                )


def main() -> None:
    options = parse_options("generation", seconds=1.5)
    legend = (
        f"The ratio is the time of the faster of {llama.VERSION} and {genai.VERSION} over weft's."
    )
    report(options, Table("Generation", legend, shows_mean=False), rows(options))


if __name__ == "__main__":
    main()
