"""Storm (stormpy 2) on a PRISM model. Usage: storm.py MODEL TIME

Prints the seconds from reading the model to the answer, and the expected reward at that time.
"""

import sys
import time

import stormpy


def main(path: str, until: str) -> None:
    start = time.perf_counter()
    program = stormpy.parse_prism_program(path, prism_compatibility=True)
    properties = stormpy.parse_properties(f"R=? [I={until}]", program)
    model = stormpy.build_model(program, properties)
    result = stormpy.model_checking(model, properties[0])
    answer = result.get_value(model.initial_states[0])
    print(time.perf_counter() - start, answer)


if __name__ == "__main__":
    main(*sys.argv[1:])
