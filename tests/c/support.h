// What the C tests share: checks, a server and clients that are wired together, and short ways to make values.
#ifndef SUPPORT_H
#define SUPPORT_H

#define _POSIX_C_SOURCE 200809L

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "keystage.h"

// Each file of tests ends with CASES(CASE(a), CASE(b)). A case starts with an empty folder and no sessions.
typedef struct {
    const char *name;
    void (*run)(void);
} test_case;
extern const test_case cases[];
#define CASE(name) {#name, name}
#define CASES(...) const test_case cases[] = {__VA_ARGS__, {NULL, NULL}}

void check(bool holds, const char *what, const char *file, int line);
void expect(ks_status found, ks_status wanted, const char *words, const char *what, const char *file, int line);
#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define OK(...) expect(__VA_ARGS__, KS_OK, NULL, #__VA_ARGS__, __FILE__, __LINE__)
// The call must give that status, with those words in its message.
#define FAILS(status, words, ...) expect(__VA_ARGS__, KS_ERR_##status, words, #__VA_ARGS__, __FILE__, __LINE__)

#define DESC(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})
#define COUNT(array) (sizeof(array) / sizeof *(array))
// These two stand for a pointer and its count.
#define LIST(type, ...) (type[]){__VA_ARGS__}, COUNT(((type[]){__VA_ARGS__}))
#define NAMES(...) LIST(const char *, __VA_ARGS__)
#define RANGE(from, to) (&(ks_range){from, to})

// An event, with copies of what it borrowed. Its own pointers are stale.
typedef struct {
    ks_event event;
    char player[32], message[256], track[32], channel[64], path[128];
    uint8_t *data;
} note;

typedef struct {
    ks_session *session;
    char id[32];
    // While this is set, all that goes to or from a client is lost.
    bool is_cut;
    // While this is set, `send` has no room for anything bound for a client.
    bool is_full;
    size_t longest_message, unreliable_messages;
    bool got_binary;
    note *notes;
    size_t note_count;
} peer;

extern peer server;
#define S (server.session)
extern double now;

// A path inside the case's folder. It lasts until the case ends.
const char *path_to(const char *name);
bool exists(const char *name);

// The server has no delay between saves and no limit on its rate, and has added ada, bo and cy.
void start_server(const ks_option *options, size_t count);
#define SERVER(...) start_server(LIST(ks_option, __VA_ARGS__))
#define PLAIN_SERVER() start_server(NULL, 0)
#define DISK KS_TEXT("dir", path_to("server"))
// A client that has not ticked yet, with a folder that is named after it.
peer *dial(const char *id, const ks_option *options, size_t count);
peer *join(const char *id);
void stop(peer *);

// Ticks every session once, and notes its events.
void step(void);
void wait_seconds(double seconds);
// Steps until nothing is pending anywhere.
void settle(void);
double real_time(void);
#define UNTIL(condition) \
    for (double give_up = real_time() + 60; !(condition); step()) \
    check(real_time() < give_up, #condition, __FILE__, __LINE__)

// The latest event of a kind, or NULL.
const note *last(const peer *, ks_event_kind);
size_t heard(const peer *, ks_event_kind);
void forget(peer *);
// These wait for the event that ends an edit or a request. What `done` gives lasts until the next step.
const note *answer(peer *, ks_request edit);
const ks_event *done(peer *, ks_request request);
const ks_result *result(peer *, ks_request request);

// The values that these give last until the case ends.
ks_value *nil(void);
ks_value *number(double);
ks_value *text(const char *);
ks_value *pose(float x, float yaw);
double number_in(const ks_value *);
bool equal(const ks_value *, const ks_value *);
bool same(const char *, const char *);

ks_entity spawn(ks_session *, const char *player, const char *name);
// Keys the track "x" with a number.
ks_status key(ks_session *, const char *player, ks_entity, ks_frame, double value);
// The track "x" as "frame=value" pairs. It lasts until the next call.
const char *timeline(ks_session *, ks_entity);
#define TIMELINE(session, entity, wanted) \
    check(same(timeline(session, entity), wanted), timeline(session, entity), __FILE__, __LINE__)
const ks_entity_info *info(ks_session *, ks_entity);
ks_entity find(ks_session *, const char *name);
ks_digest digest(ks_session *);
bool has_digest(ks_session *, ks_digest);
ks_client_phase phase(const peer *);
const ks_stats *stats(ks_session *);

#endif
