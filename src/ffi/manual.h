// keystage.h: shared keyframe animation for game hosts.
//
// Several players animate one scene. Keystage knows who owns what, holds the keys, saves them on its own threads and
// syncs them over your channel in paced chunks. No call but a close waits for the disk.
//
// EXAMPLE
//
//     ks_session *server;
//     ks_server_new(&(ks_session_desc){.size = sizeof(ks_session_desc), .dir = "saves"}, &server);
//     ks_server_add_player(server, "ada", NULL);
//
//     ks_entity hero;
//     ks_player_spawn(server, "ada", NULL, &hero, NULL);
//
//     ks_builder *builder;
//     ks_value *value;
//     ks_builder_new(&builder);
//     ks_value_new(&value);
//     ks_builder_vector(builder, 9, 0, 0);
//     ks_builder_finish(builder, value);
//     if (ks_player_set_key(server, "ada", hero, "position", 30, value, NULL, NULL) != KS_OK)
//         puts(ks_last_error());
//
//     ks_request save;
//     ks_player_save(server, "ada", "take1", NULL, &save);
//
//     // Every frame:
//     const ks_event *events;
//     size_t count;
//     ks_session_tick(server, now);
//     ks_session_events(server, &events, &count);
//     for (size_t i = 0; i < count; i++)
//         if (events[i].kind == KS_EVENT_DONE && events[i].request == save)
//             puts(events[i].status == KS_OK ? events[i].result->path : events[i].message);
//     ks_session_sample(server, hero, "position", playhead, value);  // For a whole entity, see ks_sampler.
//
// CALLS
//
//     A call takes its object, its inputs and then its outputs, and gives a ks_status. A failure leaves the outputs
//     alone and ks_last_error() says why. Strings are UTF-8 and end in a NUL. Times are in seconds. A call copies
//     what it keeps. An output that is a ks_request may be NULL.
//
//     ks_session_* calls work on a server and on a client. ks_player_* calls act for one player. On a server that is
//     a player's id or KS_HOST, and never NULL. On a client, pass NULL for its own player.
//
// DESCS
//
//     Set `size` in any struct that has one to the struct's size. A field left at zero takes its default, and NULL for
//     the whole struct takes them all. A list is a pointer and a count. Where a NULL list means "all", an empty list
//     means "none", so take care that an empty list's pointer is not NULL.
//
// EDITS AND REQUESTS
//
//     An edit that is not refused at once ends in a KS_EVENT_ACCEPTED or a KS_EVENT_REFUSED with its number. On a
//     server a short edit lands inside the call, and a long one in a later tick. A client shows its edit at once, and
//     takes it back if it is refused. Work on files and streams end in exactly one KS_EVENT_DONE.
//
// LIFETIMES
//
//     Free what a ks_*_new made. Every other pointer from a session (events, lists, strings, infos and the values in
//     them) is lent until that session's next tick or its free.
//
// THREADS AND CALLBACKS
//
//     Use each object on one thread at a time. Your `send` and your hooks run only inside your own calls, on your
//     thread. They may make any call but a tick of their own session, even a close or a free. They must return: no
//     exception or longjmp may pass through the library. Only a ks_log_fn may run on Keystage's own threads.
//
// cbindgen makes this file from src/ffi. To refresh it: KEYSTAGE_WRITE_GOLDEN=1 cargo test --test bindings fresh
