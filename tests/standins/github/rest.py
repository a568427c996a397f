"""The REST replies, with every field that GitHub's specification requires."""

_USER_LINKS = "avatar events followers following gists html organizations received_events repos starred subscriptions"
_REPOSITORY_LINKS = """archive assignees blobs branches collaborators comments commits compare contents contributors
deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels
languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags teams trees
clone git ssh svn"""
_REPOSITORY_COUNTS = """forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count
network_count subscribers_count"""


def _links(url, names):
    return {"url": url} | {f"{name}_url": f"{url}/{name}" for name in names.split()}


def account(api, login, type="User"):
    facts = {"login": login, "id": 1, "node_id": f"U_{login}", "type": type, "gravatar_id": "", "site_admin": False}
    return login and facts | _links(f"{api}/users/{login}", _USER_LINKS)


def collaborator(api, user):
    rights = {"pull": True, "push": False, "admin": False}
    return account(api, user.login, user.type) | {"role_name": "read", "permissions": rights}


def repository(api, it, owner_type):
    owner, name = it.full_name.split("/")
    return {
        **_links(f"{api}/repos/{it.full_name}", _REPOSITORY_LINKS),
        **dict.fromkeys(_REPOSITORY_COUNTS.split(), 0),
        **dict.fromkeys(["description", "homepage", "language", "mirror_url", "license"]),
        **dict.fromkeys(["fork", "has_projects", "has_wiki", "has_pages", "archived", "disabled"], False),
        **dict.fromkeys(["created_at", "updated_at", "pushed_at"], it.created_at),
        **{key: getattr(it, key) for key in ("id", "full_name", "visibility", "has_issues", "has_discussions")},
        "node_id": f"R_{it.id}",
        "name": name,
        "owner": account(api, owner, owner_type),
        "private": it.visibility != "public",
        "html_url": it.url,
        "default_branch": "main",
    }


def _post(api, it):
    times = {"created_at": it.created_at, "updated_at": it.updated_at}
    return {"id": it.id, "node_id": f"N_{it.id}", "user": account(api, it.author), "body": it.body or None} | times


def issue_url(api, it):
    return f"{api}/repos/{it.repository.full_name}/issues/{it.number}"


def issue(api, it):
    pull = dict.fromkeys(["url", "html_url", "diff_url", "patch_url"], it.url)
    return {
        **_post(api, it),
        **_links(issue_url(api, it), "comments events labels repository"),
        **({"pull_request": pull} if it.kind == "pull" else {}),
        **dict.fromkeys(["assignee", "milestone", "closed_at"]),
        "html_url": it.url,
        "number": it.number,
        "title": it.title,
        "state": "closed" if it.closed_as else "open",
        "state_reason": it.closed_as,
        "labels": [{"name": name} for name in it.labels],
        "comments": len(it.comments),
        "locked": False,
    }


def comment(api, it):
    return {
        **_post(api, it),
        "url": f"{api}/repos/{it.thread.repository.full_name}/issues/comments/{it.id}",
        "html_url": f"{it.thread.url}#issuecomment-{it.id}",
        "issue_url": issue_url(api, it.thread),
        "minimized": {"reason": "spam"} if it.is_hidden else None,
    }
