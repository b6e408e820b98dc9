// Any bytes, from anyone to anyone.
#include "support.h"

enum { SIZE = 300000 };

static const uint8_t *noise(void) {
    static uint8_t bytes[SIZE];
    uint32_t state = 1;
    for (size_t i = 0; i < SIZE; i++) bytes[i] = (uint8_t)((state = state * 1664525 + 1013904223) >> 24);
    return bytes;
}

static void a_stream_reaches_many_whole(void) {
    ks_request request;
    PLAIN_SERVER();
    peer *clients[] = {join("bo"), join("cy")};
    OK(ks_server_stream(S, NAMES("bo", "cy"), "map", noise(), SIZE, NULL, &request));
    CHECK(result(&server, request)->bytes == SIZE);
    settle();
    for (size_t i = 0; i < COUNT(clients); i++) {
        const note *got = last(clients[i], KS_EVENT_STREAM);
        CHECK(same(got->channel, "map") && !got->event.player && got->event.total == SIZE);
        CHECK(got->event.size == SIZE && memcmp(got->data, noise(), SIZE) == 0);
    }
    const note *progress = last(&server, KS_EVENT_PROGRESS);
    CHECK(progress->event.what == KS_ACTIVITY_STREAM && progress->event.request == request);
    CHECK(same(progress->channel, "map") && progress->event.done > 0 && progress->event.done <= progress->event.total);
}

static void a_stream_comes_in_pieces(void) {
    ks_request request;
    size_t got = 0;
    PLAIN_SERVER();
    peer *bo = join("bo");
    const uint8_t *bytes = noise();
    OK(ks_client_stream(bo->session, "upload", bytes, SIZE, DESC(ks_stream_desc, .pieces = true), &request));
    result(bo, request);
    settle();
    for (const note *it = server.notes; it < server.notes + server.note_count; it++) {
        if (it->event.kind != KS_EVENT_STREAM) continue;
        CHECK(same(it->player, "bo") && it->event.offset == got && memcmp(it->data, bytes + got, it->event.size) == 0);
        got += it->event.size;
    }
    CHECK(got == SIZE && heard(&server, KS_EVENT_STREAM) > 1);
}

static void a_clients_stream_reaches_everyone(void) {
    SERVER(KS_FLAG("relay", true));
    peer *peers[] = {&server, join("bo"), join("cy")};
    OK(ks_client_stream(peers[1]->session, "chat", NULL, 0, DESC(ks_stream_desc, .to_all = true), NULL));
    settle();
    for (size_t i = 0; i < COUNT(peers); i++) {
        const note *got = last(peers[i], KS_EVENT_STREAM);
        CHECK(got && same(got->player, "bo") && got->event.size == 0);
    }
    FAILS(MISUSE, "to_all",
        ks_server_stream(S, NAMES("bo"), "chat", "x", 1, DESC(ks_stream_desc, .to_all = true), NULL));
}

static void expect_no_relay(const char *channel) {
    ks_request request;
    peer *bo = join("bo"), *cy = join("cy");
    OK(ks_client_stream(bo->session, channel, "x", 1, DESC(ks_stream_desc, .to_all = true), &request));
    CHECK(done(bo, request)->status == KS_ERR_DENIED);
    settle();
    CHECK(!last(cy, KS_EVENT_STREAM));
}

static void a_server_relays_nothing_by_default(void) {
    PLAIN_SERVER();
    expect_no_relay("chat");
}

static void keystages_own_channels_are_never_relayed(void) {
    SERVER(KS_FLAG("relay", true));
    expect_no_relay("keystage/autosave");
}

static void a_message_that_found_no_room_is_offered_again(void) {
    ks_request request;
    PLAIN_SERVER();
    peer *bo = join("bo");
    OK(ks_server_stream(S, NAMES("bo"), "map", noise(), SIZE, NULL, &request));
    UNTIL((bo->is_full = !bo->is_full, last(bo, KS_EVENT_STREAM) != NULL));
    CHECK(memcmp(last(bo, KS_EVENT_STREAM)->data, noise(), SIZE) == 0 && !last(bo, KS_EVENT_ERROR));
}

static void a_stalled_peer_holds_up_nobody_else(void) {
    PLAIN_SERVER();
    peer *bo = join("bo"), *cy = join("cy");
    bo->is_full = true;
    OK(ks_server_stream(S, NAMES("bo", "cy"), "map", noise(), SIZE, NULL, NULL));
    UNTIL(last(cy, KS_EVENT_STREAM) != NULL);
    CHECK(phase(bo) == KS_CLIENT_LIVE && !last(bo, KS_EVENT_STREAM) && !last(&server, KS_EVENT_DONE));
    bo->is_full = false;
    settle();
    CHECK(heard(bo, KS_EVENT_STREAM) == 1 && last(&server, KS_EVENT_DONE)->event.status == KS_OK);
}

static void a_stream_resumes_after_a_lost_link(void) {
    SERVER(KS_NUMBER("bytes_per_second", 100000));
    peer *bo = join("bo");
    OK(ks_server_stream(S, NAMES("bo"), "map", noise(), SIZE, DESC(ks_stream_desc, .timeout = 1000), NULL));
    UNTIL(stats(bo->session)->bytes_received > 0.7 * SIZE);
    bo->is_cut = true;
    wait_seconds(40);
    CHECK(phase(bo) == KS_CLIENT_CONNECTING && !last(bo, KS_EVENT_STREAM));
    bo->is_cut = false;
    UNTIL(last(bo, KS_EVENT_STREAM) != NULL);
    CHECK(memcmp(last(bo, KS_EVENT_STREAM)->data, noise(), SIZE) == 0);
    CHECK(stats(bo->session)->bytes_received < 1.3 * SIZE);
}

static void the_rate_can_be_changed_while_a_stream_runs(void) {
    const double rates[] = {2000, 50000, 10000};
    SERVER(KS_NUMBER("bytes_per_second", 100000));
    peer *bo = join("bo");
    OK(ks_server_stream(S, NAMES("bo"), "map", noise(), SIZE, NULL, NULL));
    UNTIL(stats(bo->session)->bytes_received > 10000);
    for (size_t i = 0; i < COUNT(rates); i++) {
        OK(ks_session_configure(S, LIST(ks_option, KS_NUMBER("bytes_per_second", rates[i]))));
        FAILS(MISUSE, "above 0", ks_session_configure(S, LIST(ks_option, KS_NUMBER("bytes_per_second", 0))));
        double start = now, before = (double)stats(bo->session)->bytes_received;
        while (now < start + 3) step();
        double rate = ((double)stats(bo->session)->bytes_received - before) / (now - start);
        CHECK(fabs(rate - rates[i]) < rates[i] / 8);
    }
    UNTIL(last(bo, KS_EVENT_STREAM) != NULL);
    CHECK(memcmp(last(bo, KS_EVENT_STREAM)->data, noise(), SIZE) == 0);
}

static void a_stream_ends_once_however_it_fails(void) {
    ks_request request;
    SERVER(KS_NUMBER("max_stream", SIZE - 1));
    peer *bo = join("bo");
    bo->is_full = true;
    FAILS(LIMIT, "max_stream", ks_server_stream(S, NAMES("bo"), "map", noise(), SIZE, NULL, NULL));
    FAILS(NOT_FOUND, "", ks_server_stream(S, NAMES("dee"), "map", "x", 1, NULL, NULL));
    FAILS(MISUSE, "timeout",
        ks_server_stream(S, NAMES("bo"), "map", "x", 1, DESC(ks_stream_desc, .timeout = -1), NULL));
    OK(ks_server_stream(S, NAMES("bo"), "map", "x", 1, NULL, &request));
    OK(ks_session_cancel(S, request));
    CHECK(done(&server, request)->status == KS_ERR_CANCELLED);
    FAILS(NOT_FOUND, "not running", ks_session_cancel(S, request));
    OK(ks_server_stream(S, NAMES("bo"), "map", "x", 1, DESC(ks_stream_desc, .timeout = 0.5), &request));
    CHECK(done(&server, request)->status == KS_ERR_TIMEOUT);
    OK(ks_server_stream(S, NAMES("bo"), "map", "x", 1, NULL, &request));
    OK(ks_session_close(S));
    CHECK(done(&server, request)->status == KS_ERR_CLOSED && heard(&server, KS_EVENT_DONE) == 3);
}

static void a_stream_to_several_names_who_failed(void) {
    ks_request request;
    PLAIN_SERVER();
    join("bo");
    OK(ks_server_stream(S, NAMES("bo", "cy"), "map", "x", 1, DESC(ks_stream_desc, .timeout = 0.5), &request));
    CHECK(strncmp(done(&server, request)->message, "cy: ", 4) == 0 && heard(&server, KS_EVENT_DELIVERY) == 2);
    const note *failed = last(&server, KS_EVENT_DELIVERY);
    CHECK(same(failed->player, "cy") && failed->event.status == KS_ERR_TIMEOUT && failed->event.request == request);
}

CASES(CASE(a_stream_reaches_many_whole), CASE(a_stream_comes_in_pieces), CASE(a_clients_stream_reaches_everyone),
      CASE(a_server_relays_nothing_by_default), CASE(keystages_own_channels_are_never_relayed),
      CASE(a_message_that_found_no_room_is_offered_again), CASE(a_stalled_peer_holds_up_nobody_else),
      CASE(a_stream_resumes_after_a_lost_link), CASE(a_stream_ends_once_however_it_fails),
      CASE(a_stream_to_several_names_who_failed), CASE(the_rate_can_be_changed_while_a_stream_runs));
