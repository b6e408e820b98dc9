// Work that glibc's allocator would do under a lock, for which the host's thread may then wait.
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

void *__libc_realloc(void *old, size_t size);

static size_t most_copied;

// Takes the place of glibc's, in the library too.
void *realloc(void *old, size_t size) {
    size_t copied = malloc_usable_size(old);
    if (size > copied && copied > __atomic_load_n(&most_copied, __ATOMIC_RELAXED))
        __atomic_store_n(&most_copied, copied, __ATOMIC_RELAXED);
    return __libc_realloc(old, size);
}

static void no_large_buffer_grows_by_realloc(void) {
    enum { ENTITIES = 200, LETTERS = 20000 };
    static char letters[LETTERS + 1];
    ks_request request;
    __atomic_store_n(&most_copied, 0, __ATOMIC_RELAXED);
    SERVER(DISK);
    // The notes of these would grow by realloc.
    ks_event_kind frequent[] = {KS_EVENT_SPAWNED, KS_EVENT_KEYS, KS_EVENT_ACCEPTED, KS_EVENT_PROGRESS};
    for (size_t i = 0; i < COUNT(frequent); i++) OK(ks_session_off(S, frequent[i]));
    for (int i = 0; i < ENTITIES; i++) {
        for (int at = 0; at < LETTERS; at++) letters[at] = (char)('a' + rand() % 26);
        OK(ks_player_set_key(S, "ada", spawn(S, "ada", "prop"), "x", 0, text(letters), NULL, NULL));
    }
    OK(ks_player_save(S, "ada", "props", NULL, &request));
    CHECK(result(&server, request)->bytes > 2 << 20);
    OK(ks_player_export(S, "ada", DESC(ks_save_desc, .format = KS_FORMAT_SMH_4), &request));
    CHECK(result(&server, request)->bytes > 2 << 20);
    stop(&server);
    size_t most = __atomic_load_n(&most_copied, __ATOMIC_RELAXED);
    printf("at most %zu bytes were copied\n", most);
    CHECK(most > 0 && most < 1 << 19);
}

CASES(CASE(freeing_what_a_worker_loaded_piles_up_no_work), CASE(no_large_buffer_grows_by_realloc));
