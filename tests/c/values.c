// Building values, and reading them back.
#include "support.h"

// {[-1] = true, [5] = {q = quat}, ["5"] = "a\0b", n = 0.1, v = vector}, with its entries out of order.
static ks_value *sampler(void) {
    ks_builder *b;
    ks_value *value = nil();
    OK(ks_builder_new(&b));
    OK(ks_builder_begin_table(b));
    OK(ks_builder_field(b, "v"));
    OK(ks_builder_vector(b, 1, 2, 3));
    OK(ks_builder_field(b, "n"));
    OK(ks_builder_number(b, 7));
    OK(ks_builder_field_bytes(b, "55", 1));
    OK(ks_builder_string(b, "a\0b", 3));
    OK(ks_builder_index(b, 5));
    OK(ks_builder_begin_table(b));
    OK(ks_builder_field(b, "q"));
    OK(ks_builder_quat(b, 0, 0, 0.6f, 0.8f));
    OK(ks_builder_end_table(b));
    OK(ks_builder_index(b, -1));
    OK(ks_builder_bool(b, true));
    OK(ks_builder_field(b, "n"));
    OK(ks_builder_number(b, 0.1));
    OK(ks_builder_end_table(b));
    OK(ks_builder_finish(b, value));
    ks_builder_free(b);
    return value;
}

static void entries_come_in_order(void) {
    ks_value *value = sampler();
    ks_item table, entries[8];
    size_t count = 0;
    OK(ks_value_read(value, KS_ROOT, &table));
    CHECK(table.kind == KS_KIND_TABLE && table.end == 7);
    for (uint32_t part = table.part + 1; part < table.end; part = entries[count++].end)
        OK(ks_value_read(value, part, &entries[count]));
    CHECK(count == 5);
    CHECK(!entries[0].name && entries[0].index == -1 && entries[0].kind == KS_KIND_BOOL && entries[0].boolean);
    CHECK(!entries[1].name && entries[1].index == 5 && entries[1].kind == KS_KIND_TABLE);
    CHECK(entries[2].name_size == 1 && entries[2].name[0] == '5' && entries[2].kind == KS_KIND_STRING);
    CHECK(entries[2].string_size == 3 && memcmp(entries[2].string, "a\0b", 3) == 0);
    CHECK(entries[3].kind == KS_KIND_NUMBER && entries[3].number == 0.1);
    CHECK(entries[4].kind == KS_KIND_VECTOR && entries[4].floats[2] == 3);
}

static void entries_are_found_by_name_and_index(void) {
    ks_value *value = sampler();
    ks_item item;
    OK(ks_value_index(value, KS_ROOT, 5, &item));
    OK(ks_value_field(value, item.part, "q", &item));
    CHECK(item.kind == KS_KIND_QUAT && item.floats[3] == 0.8f);
    FAILS(NOT_FOUND, "named q", ks_value_field(value, KS_ROOT, "q", &item));
    FAILS(NOT_FOUND, "at 6", ks_value_index(value, KS_ROOT, 6, &item));
    FAILS(NOT_FOUND, "named q", ks_value_field(nil(), KS_ROOT, "q", &item));
    FAILS(MISUSE, "no part 7", ks_value_read(value, 7, &item));
    CHECK(item.kind == KS_KIND_QUAT);
    OK(ks_value_field(pose(0, 90), KS_ROOT, "Ang", &item));
    CHECK(item.kind == KS_KIND_ANGLE && item.floats[1] == 90);
}

static void floats_go_out_and_in_flat(void) {
    ks_value *value = sampler(), *before = nil();
    float floats[9];
    size_t count, offset;
    uint64_t shape, new_shape;
    ks_item item;
    OK(ks_value_get_floats(value, NULL, 0, &count));
    CHECK(count == 9);
    FAILS(LIMIT, "9 floats", ks_value_get_floats(value, floats, 8, &count));
    OK(ks_value_get_floats(value, floats, 9, NULL));
    CHECK(memcmp(floats, (float[]){1, 0, 0, 0.6f, 0.8f, 0.1f, 1, 2, 3}, sizeof floats) == 0);
    OK(ks_value_field(value, KS_ROOT, "v", &item));
    OK(ks_value_float_offset(value, item.part, &offset));
    CHECK(offset == 6);

    OK(ks_value_copy(value, before));
    OK(ks_value_shape(value, &shape));
    floats[0] = 0, floats[5] = 2.5f, floats[offset] = 42;
    FAILS(MISUSE, "count is 8", ks_value_set_floats(value, floats, 8));
    OK(ks_value_set_floats(value, floats, 9));
    OK(ks_value_shape(value, &new_shape));
    CHECK(shape == new_shape && !equal(value, before) && equal(before, sampler()));
    OK(ks_value_read(value, item.part, &item));
    CHECK(item.floats[0] == 42);
    OK(ks_value_field(value, KS_ROOT, "n", &item));
    CHECK(item.number == 2.5);
    OK(ks_value_index(value, KS_ROOT, -1, &item));
    CHECK(!item.boolean);
    OK(ks_value_shape(pose(0, 0), &new_shape));
    CHECK(shape != new_shape);
}

static void nil_is_a_value_with_nothing_in_it(void) {
    ks_value *value = number(1);
    ks_item item;
    size_t count;
    uint64_t shape;
    OK(ks_value_copy(value, value));
    CHECK(number_in(value) == 1);
    OK(ks_value_copy(NULL, value));
    OK(ks_value_read(value, KS_ROOT, &item));
    OK(ks_value_get_floats(value, NULL, 0, &count));
    OK(ks_value_shape(value, &shape));
    CHECK(item.kind == KS_KIND_NIL && count == 0 && shape == 0 && equal(value, NULL));
    FAILS(MISUSE, "nil", ks_value_set_floats(value, NULL, 0));
}

static void equality_is_exact(void) {
    CHECK(equal(number(NAN), number(-NAN)));
    CHECK(!equal(number(0.0), number(-0.0)));
    CHECK(!equal(number(5), text("5")));
}

static void a_builder_keeps_its_first_failure(void) {
    ks_builder *b;
    ks_value *value = number(1);
    OK(ks_builder_new(&b));
    ks_builder_begin_table(b);
    FAILS(MISUSE, "needs a field", ks_builder_number(b, 1));
    FAILS(MISUSE, "needs a field", ks_builder_end_table(b));
    FAILS(MISUSE, "needs a field", ks_builder_finish(b, value));
    FAILS(MISUSE, "empty", ks_builder_finish(b, value));
    ks_builder_begin_table(b);
    FAILS(MISUSE, "still open", ks_builder_finish(b, value));
    ks_builder_string(b, NULL, 3);
    FAILS(MISUSE, "data must not be NULL", ks_builder_finish(b, value));
    for (int i = 0; i < 1000; i++) ks_builder_begin_table(b), ks_builder_index(b, 1);
    FAILS(MISUSE, "max_depth", ks_builder_finish(b, value));
    CHECK(number_in(value) == 1);

    ks_item item;
    ks_value *whole = sampler();
    OK(ks_value_field(whole, KS_ROOT, "n", &item));
    OK(ks_builder_copy(b, whole, item.part));
    OK(ks_builder_finish(b, value));
    CHECK(number_in(value) == 0.1);
    ks_builder_free(b);
}

static void every_kind_survives_the_link_and_the_disk(void) {
    ks_request request;
    ks_value *found = nil();
    SERVER(DISK);
    peer *bo = join("bo");
    ks_entity hero = spawn(bo->session, NULL, "hero");
    OK(ks_player_set_key(bo->session, NULL, hero, "all", 0, sampler(), NULL, NULL));
    OK(ks_player_save(bo->session, NULL, "take", NULL, &request));
    result(bo, request);
    OK(ks_player_load(S, "ada", "take", NULL, &request));
    OK(ks_session_get_key(S, result(&server, request)->entities[0].entity, "all", 0, found, NULL));
    CHECK(equal(found, sampler()));
}

static void a_session_holds_values_to_its_own_limits(void) {
    SERVER(KS_NUMBER("max_depth", 1), KS_NUMBER("max_value", 48));
    ks_entity hero = spawn(S, "ada", "hero");
    const char *fifty = "12345678901234567890123456789012345678901234567890";
    FAILS(LIMIT, "max_depth", ks_player_set_key(S, "ada", hero, "x", 0, sampler(), NULL, NULL));
    FAILS(LIMIT, "max_value", ks_player_set_key(S, "ada", hero, "x", 0, text(fifty), NULL, NULL));
    CHECK(info(S, hero)->key_count == 0);
}

static void build_at_exit(void) {
    ks_builder *builder;
    ks_value *value;
    bool works = !ks_builder_new(&builder) && !ks_value_new(&value) && !ks_builder_number(builder, 1) &&
                 !ks_builder_finish(builder, value);
    if (!works) _Exit(1);
    ks_value_free(value);
    ks_builder_free(builder);
}

static void an_exit_handler_can_still_build_values(void) {
    number(1);
    CHECK(atexit(build_at_exit) == 0);
}

static void floats_that_have_not_changed_still_count_bit_for_bit(void) {
    ks_value *value = number(0.1);
    OK(ks_value_set_floats(value, LIST(float, 0.1f)));
    CHECK(number_in(value) == (double)0.1f);
    OK(ks_value_set_floats(value, LIST(float, 0.0f)));
    OK(ks_value_set_floats(value, LIST(float, -0.0f)));
    CHECK(equal(value, number(-0.0)));
}

CASES(CASE(entries_come_in_order), CASE(entries_are_found_by_name_and_index), CASE(floats_go_out_and_in_flat),
      CASE(nil_is_a_value_with_nothing_in_it), CASE(equality_is_exact), CASE(a_builder_keeps_its_first_failure),
      CASE(every_kind_survives_the_link_and_the_disk), CASE(a_session_holds_values_to_its_own_limits),
      CASE(an_exit_handler_can_still_build_values), CASE(floats_that_have_not_changed_still_count_bit_for_bit));
