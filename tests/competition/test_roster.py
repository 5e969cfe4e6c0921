"""A roster gives the right teams and says which column held them, or is refused with the option that settles it."""

import pytest

from peekless import InputError
from peekless._competition.roster import Roster, roster_in
from tests.tables.tables import workbook

GRADEBOOK = (
    "Student,ID,SIS Login ID,Section,Quiz (7)\n,,,,Manual Posting\n    Points Possible,,,,5.00\n"
    '"Wu, Al",31,aw,One,4.00\n"Orr, Di",32,do,One,\n"Day, Em",33,ed,Two,3.00\n"Student, Test",39,5e1f,One,\n'
)


@pytest.fixture
def read(tmp_path):
    def read(content, column=None, **options):
        (tmp_path / "roster.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return roster_in(tmp_path / "roster.csv", column, **options)

    return read


@pytest.mark.parametrize(
    ("content", "teams", "column"),
    [
        ("team\nred\nblue\nred\n", ["red", "blue"], "team"),
        ("name,team\nAnn,red\nBo,red\nCy,blue\n", ["red", "blue"], "team"),
        ("Team leader,Team Name,Group\nAnn,red,1\nBo,blue,1\n", ["red", "blue"], "Team Name"),
        ("Team ID,team_name\n1,red\n1,red\n2,blue\n", ["red", "blue"], "team_name"),
        ("name,team,email\nAnn,red,a@example.org\nBo,blue,\nCy,red,c@example.org\n", ["red", "blue"], "team"),
        ("E-mail Address\na@example.org\n", ["a@example.org"], "E-mail Address"),
        ("Project Team\nTeam 1\nTeam 2\n", ["Team 1", "Team 2"], "Project Team"),
        ("First name\nAnn\nBo\n", ["Ann", "Bo"], "First name"),
        ("Team name\r\n007\r\n7\r\n\r\n", ["007", "7"], "Team name"),
        ("Spring term\n\nseat;Team\n1;Ärger\n2;a, b\n".encode("cp1252"), ["Ärger", "a, b"], "Team"),
        ("team\tseat\nÄrger\t1\n".encode("utf-16"), ["Ärger"], "team"),
        ("team\nsalt, pepper\nred\n", ["salt, pepper", "red"], "team"),
        (workbook([["Team"], ["Team 1"], ["Team 2"]]), ["Team 1", "Team 2"], "Team"),
        ("team\nred\xa0fox\nred fox\nSu\u0308d\n", ["red fox", "Süd"], "team"),
    ],
    ids=range(14),
)
def test_the_column_team_or_the_only_one_is_read(read, content, teams, column):
    assert read(content) == Roster(teams, column)


@pytest.mark.parametrize(
    ("text", "column", "teams"),
    [
        ("Name,Surname\nAnn,Lee\nAnn,Roy\n", "surname", ["Lee", "Roy"]),
        ("Name,Squad\nAnn,red\nBo,red\n", "Squad", ["red"]),
        ("Class list\n\nName,Lab group #\nAnn,1\nBo,1\n", "Lab group #", ["1"]),
        ("Name,Email\nAnn,a@example.org\nAnn,b@example.org\n", "Email", ["a@example.org", "b@example.org"]),
        ("Lab team,Project team\na,x\na,y\n", "Lab team", ["a"]),
        ("Equipe\nrouge\nbleu\n", "Equipe", ["rouge", "bleu"]),
        ("Equipo\nTeam 1\nTeam 2\n", "Equipo", ["Team 1", "Team 2"]),
        (GRADEBOOK, "Student", ["Wu, Al", "Orr, Di", "Day, Em"]),
        (GRADEBOOK, "SIS Login ID", ["aw", "do", "ed"]),
    ],
)
def test_any_other_column_must_be_named(read, text, column, teams):
    with pytest.raises(InputError, match="--column"):
        read(text)
    assert read(text, column).teams == teams


@pytest.mark.parametrize("teams", [["red", "blue"], ["Team 1", "Team 2"], ["Dream Team", "Team Rocket"]])
def test_a_first_line_is_a_team_only_on_the_hosts_word(read, teams):
    with pytest.raises(InputError, match="--no-header"):
        read("\n".join(teams))
    assert read("\n".join(teams), has_header=False) == Roster(teams, None)


def test_a_plain_list_loses_no_line_to_a_team_that_is_called_team(read):
    assert read("red\nteam\nblue\n", has_header=False).teams == ["red", "team", "blue"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("team\n", "names no team"),
        ("seat,team\n1,red\n2,\n", "row 2"),
        ("team\nred\nRed.\n", "both 'red' and 'Red.'"),
        ("team\nred\n\uff52\uff45\uff44\n", "Spell them alike"),
        ("name,team\nAnn,1\nBo,1.0\n", "both '1' and '1.0'"),
        ("name,team\nAnn,red\nBo,blue\nTotal,2\n", "'Total', which seems to be a total"),
        ("name,team\nAnn,red\nname,team\nBo,blue\n", "second header"),
        ("name\nWei\nAnn\nWei\n", "'Wei' on several rows"),
        ("name,id,mail,team\nAnn,1,a,red\nBo,2,b,blue\nTotal,,,2\n", "no student: row 3 .* 'Total'"),
        *(
            (f"name,team\nAnn,red\nBo,{it}\nCy,{it}\n", "2 rows with no team")
            for it in ("#N/A", "-", "NA", "TBD")
        ),
    ],
)
def test_an_unclear_roster_is_refused(read, text, words):
    with pytest.raises(InputError, match=words):
        read(text)
