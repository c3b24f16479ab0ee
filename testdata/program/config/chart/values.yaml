login: none
