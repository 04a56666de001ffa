/*
 * publish.h
 *	  Makes new files appear at commit, and vanish at rollback.
 */
#ifndef ZONED_PUBLISH_H
#define ZONED_PUBLISH_H

typedef enum PublishMode
{
	PUBLISH_NEW,
	PUBLISH_OVERWRITE,
	PUBLISH_UNIQUE /* a name made up for the occasion, which no one else can want */
} PublishMode;

typedef struct PendingFile PendingFile;

/* Creates the temporary file.  The transaction owns it from here on. */
extern PendingFile *pending_create(const char *path, PublishMode mode);
extern void pending_write(PendingFile *pending, const void *data, size_t len, uint64 offset);

/* Syncs and closes it, after which the transaction can read it. */
extern void pending_complete(PendingFile *pending);

/* Could this transaction have files that are not published yet? */
extern bool may_have_pending_files(void);

#endif
