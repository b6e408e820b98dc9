// The target that makes sequences of C calls. It keeps the header's rules for pointers, and no others.
#ifndef CALLS_H
#define CALLS_H

#define _XOPEN_SOURCE 700

#include "keystage.h"

// Makes the calls that the input spells, and aborts on a finding. Gives how many of them succeeded.
size_t run_calls(const uint8_t *input, size_t size);
void make_seed(uint32_t number, uint8_t *input, size_t size);

#define COUNT(array) (sizeof(array) / sizeof *(array))

// The rest take arguments from the input, which gives zeroes once it is spent. Most bytes spell a likely argument.
// What they point to lasts until `end_arguments`.
void begin_arguments(const uint8_t *input, size_t size);
void end_arguments(void);
bool has_input(void);

uint8_t byte(void);
bool flag(void);
// True for one byte in 16, and never for 0.
bool rarely(void);
// Usually one from `first` to `last`.
int32_t choice(int32_t first, int32_t last);
uint64_t integer(void);
double number(void);
ks_frame frame(void);
// Spells a count of at most MAX_LIST.
enum { MAX_LIST = 4 };
size_t few(void);

const char *name(void);
const char *player_id(void);
const char *save_name(void);
// Each of these has MAX_LIST items, or is NULL.
const char *const *names(void);
const char *const *player_ids(void);
const ks_frame *frames(void);
const ks_joint_id *joint_ids(void);
const ks_option *options(void);
// This has 255 bytes.
const uint8_t *bytes(void);

const ks_range *range(void);
const ks_ease *ease(void);
const ks_selection *selection(void);
const ks_destination *destination(void);
const ks_offset_desc *offset_desc(void);
const ks_grant *grant(void);
const ks_rig *rig(void);
const ks_player_desc *player_desc(void);
const ks_stream_desc *stream_desc(void);
const ks_send_file_desc *send_file_desc(void);

// Usually the size of a struct, and else that of an older header's.
size_t size_of(size_t size);
void *keep(const void *data, size_t size);
#define NEW(type, ...) ((type *)keep(&(type){__VA_ARGS__}, sizeof(type)))
#define LIST(type, item) (rarely() ? NULL : (type *)keep((type[MAX_LIST]){item, item, item, item}, sizeof(type[MAX_LIST])))
#define DESC(type, ...) (rarely() ? NULL : NEW(type, .size = size_of(sizeof(type)), __VA_ARGS__))
#define MAYBE(pointer) (byte() % 4 == 1 ? (pointer) : NULL)
// The count for a list in a struct: 0 if the list is NULL.
size_t count_of(const void *list);

#endif
