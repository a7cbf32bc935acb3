/* The bilevel library. It never prints or exits, and has no global state: separate handles work
 * from separate threads. */
#ifndef BILEVEL_H
#define BILEVEL_H

#include <bilevel/plugin.h>
#include <bilevel/rows.h>
#include <bilevel/status.h>
#include <bilevel/study.h>

#endif
