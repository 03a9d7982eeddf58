/* How a call across the ABI ends. */
#ifndef KEYRAIL_SDK_STATUS_H
#define KEYRAIL_SDK_STATUS_H

#include <stdint.h>

typedef int32_t kr_code;
enum {
  KR_OK,
  KR_DECLINED, /* from `prepare_*` only: the host takes another route */
  KR_ERROR,
  KR_VALUE_ERROR,
  KR_INDEX_ERROR,
  KR_OUT_OF_MEMORY
};

/* `message` is null or stays valid until this thread next calls the plugin. The host puts the
 * operator's name before an error of `prepare_*` or `launch`. An error in queued work is returned,
 * once, by the next `synchronize` or `download` on its stream, and names the operator itself. */
typedef struct kr_status {
  kr_code code;
  const char* message;
} kr_status;

#endif
