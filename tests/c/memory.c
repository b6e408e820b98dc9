// The default max_memory under the process's own limits. They are measured once, so each case needs a process.
#include "support.h"

#include <sys/resource.h>

enum { MIB = 1 << 20, LIMIT = 1024 * MIB };

// Keys that share a value count in full, so this fills max_memory and hardly any real memory.
static void fill_under(int resource) {
    static char filler[MIB / 2];
    CHECK(setrlimit(resource, &(struct rlimit){LIMIT, LIMIT}) == 0);
    PLAIN_SERVER();
    memset(filler, 'x', sizeof filler - 1);
    ks_value *value = text(filler);
    ks_entity hero = spawn(S, KS_HOST, "hero");
    for (ks_frame frame = 0; ks_player_set_key(S, KS_HOST, hero, "x", frame, value, NULL, NULL) == KS_OK; frame++) {
        CHECK((size_t)frame * sizeof filler < LIMIT / 8);
    }
    FAILS(LIMIT, "max_memory", ks_player_set_key(S, KS_HOST, hero, "y", 0, value, NULL, NULL));
    CHECK(stats(S)->memory > LIMIT / 16);
}

static void address_space(void) { fill_under(RLIMIT_AS); }

static void data_segment(void) { fill_under(RLIMIT_DATA); }

CASES(CASE(address_space), CASE(data_segment));
