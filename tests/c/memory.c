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

// These take several times what they count for, and must be refused before they end the process.
static void distinct_strings(void) {
    enum { SMALL = LIMIT / 8 };
    CHECK(setrlimit(RLIMIT_DATA, &(struct rlimit){SMALL, SMALL}) == 0);
    SERVER(DISK);
    ks_entity hero = spawn(S, KS_HOST, "hero");
    ks_builder *builder;
    ks_value *value;
    OK(ks_builder_new(&builder));
    OK(ks_value_new(&value));
    ks_status status = KS_OK;
    for (ks_frame frame = 0; status == KS_OK; frame++) {
        char line[16];
        OK(ks_builder_string(builder, line, (size_t)snprintf(line, sizeof line, "%d", frame)));
        OK(ks_builder_finish(builder, value));
        status = ks_player_set_key(S, KS_HOST, hero, "line", frame, value, NULL, NULL);
        if (frame % 1000 == 0) step(), forget(&server);
    }
    FAILS(LIMIT, "differ in their strings", status);

    ks_request request;
    OK(ks_player_save(S, KS_HOST, "lines", NULL, &request));
    OK(done(&server, request)->status);
    do OK(ks_player_load(S, KS_HOST, "lines", NULL, &request));
    while (done(&server, request)->status == KS_OK);
    CHECK(strstr(last(&server, KS_EVENT_DONE)->message, "differ in their strings"));
    ks_value_free(value);
    ks_builder_free(builder);
}

// These take the most work for their weight. A scene that is full of them must still load.
static void bare_entities(void) {
    ks_request request;
    size_t count = 0;
    SERVER(DISK, KS_NUMBER("max_memory", 28 * MIB), KS_NUMBER("undo_steps", 1));
    for (ks_entity entity;; count++) {
        char name[16];
        snprintf(name, sizeof name, "%zu", count);
        if (ks_player_spawn(S, KS_HOST, DESC(ks_spawn_desc, .name = name), &entity, NULL) != KS_OK) break;
        if (count % 1000 == 0) step(), forget(&server);
    }
    OK(ks_player_save(S, KS_HOST, "full", NULL, &request));
    OK(done(&server, request)->status);
    stop(&server);
    SERVER(DISK, KS_NUMBER("max_memory", 28 * MIB));
    OK(ks_player_load(S, KS_HOST, "full", NULL, &request));
    CHECK(count > 50000 && result(&server, request)->entity_count == count);
}

CASES(CASE(address_space), CASE(data_segment), CASE(distinct_strings), CASE(bare_entities));
