"""`footnote init` offers to add a first collection."""

from dotenv import dotenv_values

from agent_core.access import ACL
from tests.retrieval.handbook import found
from tests.standins.drive import google

SKIPPED = "\n" * 8


async def test_a_failure_is_explained_and_asked_again_and_the_offer_is_not_repeated(cli, one_library, handbook):
    ran = await cli("init", stdin=f"{SKIPPED}missing\n{handbook}\nnobody\npublic\n")
    assert ran.code == 0
    assert all(words in ran.out for words in ("missing is no file", "no audience", "3 documents added", "Done."))
    assert [each.audience for each in await one_library.collections()] == [ACL.of("public")]
    assert "Path or address" not in (await cli("init")).out


async def test_a_service_is_asked_its_credential_which_outlasts_a_failure(cli, one_library, tmp_path):
    async with google(tmp_path) as drive:
        drive.doc("Menu", "Soup on Fridays.", folder := drive.folder("Canteen"))
        key, env = (
            drive.settings["google_credentials"],
            {"FOOTNOTE_GOOGLE_URL": drive.settings["google_url"]},
        )
        ran = await cli("init", env=env, stdin=f"{SKIPPED}{folder.url}-gone\n{key}\n\n\n")
        assert (ran.code, dotenv_values(tmp_path / ".env")) == (0, {"GOOGLE_APPLICATION_CREDENTIALS": str(key)})
        assert "was not added" in ran.out
        assert "Audience: source" in (await cli("init", env=env, stdin=f"{SKIPPED}{folder.url}\n")).out
    assert await found(one_library, "soup")


async def test_confluence_is_recognised_before_it_has_credentials(cli):
    ran = await cli("init", stdin=f"{SKIPPED}https://acme.atlassian.net/wiki/spaces/HR\n")
    assert "CONFLUENCE_EMAIL: " in ran.out and "Set CONFLUENCE_EMAIL and CONFLUENCE_API_TOKEN" in ran.out
