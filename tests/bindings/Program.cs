// Uses Keystage.cs as a game would: a server with a hook, and a client that joins it.
using System;
using System.IO;
using System.Runtime.InteropServices;
using System.Text;
using Keystage;
using static Keystage.Native;

static unsafe class Program
{
    static ks_session* server, client;

    static void Check(bool holds, string what)
    {
        if (!holds) throw new Exception(what + ": " + Text(ks_last_error()));
    }

    static void Ok(ks_status status) => Check(status == ks_status.KS_OK, Text(ks_status_name(status)));

    static bool Send(void* user, byte* player, byte* data, UIntPtr size, bool reliable)
    {
        Ok(player == null ? ks_server_receive(server, "zoë", data, size) : ks_client_receive(client, data, size));
        return true;
    }

    static ks_verdict EarlyFramesOnly(void* user, ks_question* question) =>
        question->frame < 100 && Text(question->player) == "zoë" ? ks_verdict.KS_ALLOW : ks_verdict.KS_REFUSE;

    static void LostWorkIsLogged()
    {
        string errors = "", notAFolder = Path.GetTempFileName();
        ks_log_fn log = (user, level, message) => errors += level == ks_log_level.KS_LOG_ERROR ? Text(message) : "";
        Ok(ks_set_log(log, null));
        ks_session* doomed;
        fixed (byte* dir = Encoding.UTF8.GetBytes(notAFolder + "\0"), journal = Encoding.UTF8.GetBytes("journal\0"))
        {
            var noJournal = new ks_option { name = journal, kind = ks_kind.KS_KIND_BOOL };
            var desc = new ks_session_desc
            {
                size = (UIntPtr)sizeof(ks_session_desc),
                dir = dir,
                options = &noJournal,
                option_count = (UIntPtr)1,
            };
            Ok(ks_server_new(&desc, &doomed));
        }
        Ok(ks_player_spawn(doomed, KS_HOST, null, null, null));
        ks_session_free(doomed);
        Ok(ks_set_log(null, null));
        GC.KeepAlive(log);
        File.Delete(notAFolder);
        Check(errors.Contains("autosave"), "the log tells of the lost scene");
    }

    static void Main()
    {
        Check(ks_abi_version() >= KS_ABI_VERSION, "the library is too old");
        Check(Text(ks_version()) == KS_VERSION, "the library is the declarations' own");
        LostWorkIsLogged();
        ks_send_fn send = Send;
        ks_hook_fn hook = EarlyFramesOnly;
        var desc = new ks_session_desc
        {
            size = (UIntPtr)sizeof(ks_session_desc),
            send = Marshal.GetFunctionPointerForDelegate(send),
            max_message = 255,
        };
        ks_session* made;
        Ok(ks_server_new(&desc, &made));
        server = made;
        Ok(ks_client_new(&desc, &made));
        client = made;
        Ok(ks_server_add_player(server, "zoë", null));
        Ok(ks_server_hook(server, ks_hook.KS_HOOK_CAN_KEYFRAME, hook, null));

        ulong hero;
        ks_builder* builder;
        ks_value* value;
        Ok(ks_player_spawn(server, "zoë", null, &hero, null));
        Ok(ks_builder_new(&builder));
        Ok(ks_value_new(&value));
        var ease = new ks_ease { ease_in = KS_KEEP, ease_out = 0 };
        foreach (int frame in new[] { 0, 10 })
        {
            Ok(ks_builder_vector(builder, frame, 0, 0));
            Ok(ks_builder_finish(builder, value));
            Ok(ks_player_set_key(server, "zoë", hero, "position", frame, value, &ease, null));
        }
        var late = ks_player_set_key(server, "zoë", hero, "position", 100, value, null, null);
        Check(late == ks_status.KS_ERR_DENIED, "the hook refuses");
        Ok(ks_player_can(server, KS_HOST, ks_right.KS_RIGHT_MANAGE, hero));

        string joined = "";
        for (int frame = 0; joined == ""; frame++)
        {
            Check(frame < 1000000, "the client joins");
            ks_event* events;
            UIntPtr count;
            Ok(ks_session_tick(server, frame * 1e-4));
            Ok(ks_session_tick(client, frame * 1e-4));
            Ok(ks_session_events(client, &events, &count));
            for (int i = 0; i < (int)count; i++)
                if (events[i].kind == ks_event_kind.KS_EVENT_JOINED) joined = Text(events[i].player);
        }
        ks_item item;
        Ok(ks_session_sample(client, hero, "position", 2.5, value));
        Ok(ks_value_read(value, KS_ROOT, &item));
        Check(joined == "zoë" && item.kind == ks_kind.KS_KIND_VECTOR && item.floats[0] == 2.5f,
            "the client has the keys");

        ks_value_free(value);
        ks_builder_free(builder);
        ks_session_free(client);
        ks_session_free(server);
        GC.KeepAlive(send);
        GC.KeepAlive(hook);
    }
}
