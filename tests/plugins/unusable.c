/* Libraries that the host must refuse before it reads any table. */
#ifdef WITH_MISSING_SYMBOL
#include <keyrail/sdk/plugin.h>

const kr_backend* symbol_that_nobody_defines(void);
const kr_backend* keyrail_plugin(void) { return symbol_that_nobody_defines(); }
#else
int not_a_plugin(void) { return 0; }
#endif
