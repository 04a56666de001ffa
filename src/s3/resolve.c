/*
 * resolve.c
 *	  Finds the addresses of a host, without a thread and without blocking.
 *
 * libcurl would start a thread for that, which a backend must not have.  And getaddrinfo() cannot
 * be cancelled.  So a child process calls it, and we kill that one if we lose patience.
 */
#include "postgres.h"

#include "compat.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "libpq/pqsignal.h"
#include "miscadmin.h"
#include "nodes/pg_list.h"
#include "storage/latch.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "s3/resolve.h"
#include "settings.h"

/* Object stores change their addresses often, to spread their load. */
#define TRUSTED_MS 30000

/* An answer this short goes through a pipe in one piece. */
#define ANSWER_BYTES 512

typedef struct KnownHost
{
	TimestampTz found_at;
	char addresses[ANSWER_BYTES];
	char name[FLEXIBLE_ARRAY_MEMBER];
} KnownHost;

static List *known_hosts;

static bool
needs_no_resolver(const char *host)
{
	const char *last_label = strrchr(host, '.') != NULL ? strrchr(host, '.') + 1 : host;

	return host[0] == '[' || inet_pton(AF_INET, host, &(struct in_addr){0}) == 1 ||
		   pg_strcasecmp(last_label, "localhost") == 0;
}

/* Runs in the child, which must touch nothing of the server's. */
static _Noreturn void
send_addresses(const char *host, int pipe)
{
	char answer[ANSWER_BYTES] = "";
	struct addrinfo *found;

	if (getaddrinfo(host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
		_exit(1);
	for (; found != NULL && strlen(answer) + INET6_ADDRSTRLEN + 3 < sizeof(answer);
		 found = found->ai_next)
	{
		char address[INET6_ADDRSTRLEN];

		if (getnameinfo(found->ai_addr, found->ai_addrlen, address, sizeof(address), NULL, 0,
						NI_NUMERICHOST) == 0)
			sprintf(answer + strlen(answer), found->ai_family == AF_INET6 ? "%s[%s]" : "%s%s",
					answer[0] != '\0' ? "," : "", address);
	}
	_exit(write(pipe, answer, strlen(answer)) < 0);
}

static pid_t
start_child(const char *host, int pipe)
{
	sigset_t before;
	pid_t child;

	/* It keeps them blocked, so that none of the server's handlers runs there. */
	sigprocmask(SIG_SETMASK, &BlockSig, &before);
	child = fork();
	if (child == 0)
		send_addresses(host, pipe);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return child;
}

static void
wait_for_answer(int pipe, char *answer)
{
	TimestampTz deadline =
		TimestampTzPlusMilliseconds(GetCurrentTimestamp(), zoned_request_timeout_ms);
	int events = 0;

	while (!(events & (WL_SOCKET_READABLE | WL_TIMEOUT)))
	{
		CHECK_FOR_INTERRUPTS();
		events = WaitLatchOrSocket(
			MyLatch, WL_LATCH_SET | WL_SOCKET_READABLE | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, pipe,
			TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline), PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
	}
	if ((events & WL_SOCKET_READABLE) && read(pipe, answer, ANSWER_BYTES - 1) < 0)
		answer[0] = '\0';
}

/* The answer must be zeroed, and stays so on failure. */
static void
ask_child(const char *host, char *answer)
{
	int ends[2];
	pid_t child;

	if (pipe(ends) != 0)
		return;
	child = start_child(host, ends[1]);
	close(ends[1]);
	PG_TRY();
	{
		if (child > 0)
			wait_for_answer(ends[0], answer);
	}
	PG_FINALLY();
	{
		close(ends[0]);
		if (child > 0 && kill(child, SIGKILL) == 0)
			waitpid(child, NULL, 0);
	}
	PG_END_TRY();
}

static KnownHost *
find_host(const char *name)
{
	MemoryContext caller;
	KnownHost *host;
	ListCell *cell;

	foreach(cell, known_hosts)
		if (strcmp(((KnownHost *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);
	caller = MemoryContextSwitchTo(TopMemoryContext);
	host = palloc0(sizeof(KnownHost) + strlen(name) + 1);
	memcpy(host->name, name, strlen(name) + 1);
	known_hosts = lappend(known_hosts, host);
	MemoryContextSwitchTo(caller);
	return host;
}

const char *
resolve_host(const char *name, bool may_wait)
{
	char answer[ANSWER_BYTES] = {0};
	KnownHost *host;

	if (needs_no_resolver(name))
		return "";
	host = find_host(name);

	/* A failure is trusted for a moment too, or each of many requests would wait for its own. */
	if (may_wait &&
		TimestampDifferenceExceeds(host->found_at, GetCurrentTimestamp(),
								   host->addresses[0] != '\0' ? TRUSTED_MS : TRUSTED_MS / 30))
	{
		ask_child(name, answer);
		if (answer[0] != '\0')
			memcpy(host->addresses, answer, sizeof(answer));
		host->found_at = GetCurrentTimestamp();
	}
	return host->addresses[0] != '\0' ? host->addresses : NULL;
}
