import subprocess
from pathlib import Path

from hmsync.storage.repositories import PROJECT_FILE, project_at


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *map(str, arguments)], check=True, capture_output=True)


def repository(folder, remote=None):
    git("init", folder)
    git("-C", folder, "commit", "--allow-empty", "-m", "Start")
    if remote:
        git("-C", folder, "remote", "add", "origin", remote)
    return folder


def test_subfolders_worktrees_and_clones_are_one_project(tmp_path):
    shop = repository(tmp_path / "shop", "git@example.com:acme/shop.git")
    (shop / "src").mkdir()
    git("-C", shop, "worktree", "add", tmp_path / "hotfix")
    git("clone", shop, tmp_path / "copy")
    elsewhere = repository(tmp_path / "b" / "store", "https://example.com/acme/shop")
    views = [shop, shop / "src", tmp_path / "hotfix", tmp_path / "copy", elsewhere]
    assert {project_at(view) for view in views} == {"example.com/acme/shop"}


def test_another_repository_of_the_same_name_is_another_project(tmp_path):
    ours = repository(tmp_path / "a" / "shop", "git@example.com:acme/shop.git")
    theirs = repository(tmp_path / "b" / "shop", "git@example.com:globex/shop.git")
    assert project_at(ours) != project_at(theirs)


def test_without_a_remote_the_main_folder_names_the_project(tmp_path):
    shop = repository(tmp_path / "shop")
    git("-C", shop, "worktree", "add", tmp_path / "hotfix")
    assert project_at(tmp_path / "hotfix") == project_at(shop) == "shop"


def test_a_project_file_names_its_part_of_a_repository(tmp_path):
    shop = repository(tmp_path / "shop", "git@example.com:acme/shop.git")
    (shop / "billing" / "src").mkdir(parents=True)
    (shop / "billing" / PROJECT_FILE).write_bytes("\ufeffbilling\r\n".encode())
    assert project_at(shop / "billing" / "src") == "billing"
    assert project_at(shop) == "example.com/acme/shop"


def test_the_home_folder_is_no_project_and_owns_none(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    (tmp_path / "notes").mkdir()
    assert project_at(tmp_path) is None
    repository(tmp_path, "git@example.com:me/dotfiles.git")
    assert project_at(tmp_path / "notes") == "notes"
