/* Lets the C tests build for Windows, whose mkdir takes no mode. */

#include <io.h>

#define mkdir(path, mode) mkdir(path)
