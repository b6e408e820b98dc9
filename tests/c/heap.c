// What Keystage leaves for glibc's allocator to do later, on whichever thread comes next.
#include "support.h"

#include <malloc.h>

#if !__GLIBC_PREREQ(2, 33)
#define mallinfo2 mallinfo
#endif

enum { PROPS = 2000, KEYS = 8 };

// The small chunks that are free and not yet merged.
static size_t pile(void) { return mallinfo2().smblks; }

static void freeing_what_a_worker_loaded_piles_up_no_work(void) {
    static ks_entity props[PROPS];
    ks_request request;
    SERVER(DISK);
    for (size_t i = 0; i < PROPS; i++) {
        ks_entity prop = spawn(S, "ada", "prop");
        for (int frame = 0; frame < KEYS; frame++) OK(key(S, "ada", prop, frame, (double)i * KEYS + frame));
    }
    OK(ks_player_save(S, "ada", "props", NULL, &request));
    CHECK(result(&server, request)->bytes > 0);
    stop(&server);

    SERVER(DISK);
    OK(ks_player_load(S, "ada", "props", NULL, &request));
    const ks_result *loaded = result(&server, request);
    CHECK(loaded->entity_count == PROPS);
    for (size_t i = 0; i < PROPS; i++) props[i] = loaded->entities[i].entity;
    settle();
    malloc_trim(0);

    size_t most = 0;
    for (size_t i = 0; i < PROPS; i++) {
        OK(ks_player_despawn(S, "ada", props[i], NULL));
        if (pile() > most) most = pile();
    }
    printf("at most %zu chunks waited\n", most);
    CHECK(stats(S)->entities == 0 && most < PROPS * KEYS / 2);
}

CASES(CASE(freeing_what_a_worker_loaded_piles_up_no_work));
