/*
 * host.c
 *	  The server's side of format/host.h: its memory, its interrupts and its errors.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "format/host.h"

void *
host_alloc(Arena *arena, size_t size)
{
	return MemoryContextAllocHuge(arena, size);
}

void
host_free(Arena *arena, void *pointer)
{
	pfree(pointer);
}

void
host_out_of_memory(void)
{
	ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
}

void
host_check_interrupts(void)
{
	CHECK_FOR_INTERRUPTS();
}

#ifdef ZONED_CHECKS
uint32_t
host_threshold(const char *setting, uint32_t value)
{
	const char *text = GetConfigOption(setting, true, false);
	unsigned long lowered = text != NULL ? strtoul(text, NULL, 10) : 0;

	return lowered > 0 ? Min(lowered, value) : value;
}
#endif

void
host_fail(Source *source, Fault fault, const char *detail, ...)
{
	char text[256];
	va_list args;

	va_start(args, detail);
	vsnprintf(text, sizeof(text), detail, args);
	va_end(args);

	if (source->before_failing != NULL)
		source->before_failing(source);
	ereport(ERROR,
			errcode(fault == FAULT_NEWER_VERSION ? ERRCODE_FEATURE_NOT_SUPPORTED
												 : ERRCODE_DATA_CORRUPTED),
			errmsg("file \"%s\" %s", source->path, fault_phrase(fault)),
			errdetail_internal("%s", text));
}
