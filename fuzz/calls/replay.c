// Runs the seeds of the target on an ordinary build of the library, with its threads and without a fuzzer.
#include "calls.h"

#include <stdio.h>

int main(void) {
    enum { SEEDS = 40 };
    uint8_t input[600];
    size_t successes = 0;
    for (uint32_t number = 0; number < SEEDS; number++) {
        make_seed(number, input, sizeof input);
        successes += run_calls(input, sizeof input);
    }
    printf("%zu calls succeeded\n", successes);
    return successes < 10 * SEEDS;
}
