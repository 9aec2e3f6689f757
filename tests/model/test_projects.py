import pytest

from hmsync.model.projects import project_of_folder, project_of_remote


@pytest.mark.parametrize(
    "url",
    [
        "git@github.com:acme/shop.git",
        "https://github.com/Acme/Shop",
        "https://someone:p@ss@github.com/acme/shop.git/",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "git@github.com-work:acme/shop.git",
        "github-work:acme/shop",
    ],
)
def test_every_spelling_of_a_remote_is_one_project(url):
    assert project_of_remote(url) == "github.com/acme/shop"


def test_azure_names_agree_over_ssh_and_https():
    assert (
        project_of_remote("git@ssh.dev.azure.com:v3/acme/retail/shop")
        == project_of_remote("https://acme@dev.azure.com/acme/retail/_git/shop")
        == "dev.azure.com/acme/retail/shop"
    )


@pytest.mark.parametrize("url", ["/srv/shop.git", "../shop", r"C:\code\shop", "file:///a/b", ""])
def test_a_local_path_is_no_remote(url):
    assert project_of_remote(url) is None


@pytest.mark.parametrize(
    ("folder", "name"),
    [("/code/shop/", "shop"), (r"C:\code\shop", "shop"), ("/", None), ("C:\\", None)],
)
def test_a_folder_gives_its_last_part(folder, name):
    assert project_of_folder(folder) == name
